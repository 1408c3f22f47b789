package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/admit"
	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
)

func (s *Server) chartRoutes() {
	handle(s, route{ID: "list-charts", Pattern: "GET /charts", Rule: authz.SignedIn, Summary: "Search the registries' charts"}, s.listCharts)
	handle(s, route{ID: "list-chart-versions", Pattern: "GET /charts/versions", Rule: authz.SignedIn, Summary: "List a chart's versions, newest first"}, s.listChartVersions)
	handle(s, route{ID: "get-chart", Pattern: "GET /charts/details", Rule: authz.SignedIn, Pulls: true, Summary: "Show a chart's README, defaults and schema"}, s.getChart)
	handle(s, route{ID: "list-subcharts", Pattern: "GET /charts/subcharts", Rule: authz.SignedIn, Pulls: true, Summary: "Show the defaults and schemas of a chart's subcharts"}, s.listSubcharts)
	handle(s, route{ID: "list-presets", Pattern: "GET /presets", Rule: authz.SignedIn, Summary: "List a chart's presets"}, s.listPresets)
	handle(s, route{ID: "get-preset", Pattern: "GET /presets/{preset}", Rule: authz.SignedIn, Summary: "Show a preset"}, s.getPreset)
	handle(s, route{ID: "put-preset", Pattern: "PUT /presets/{preset}", Rule: authz.Admins, Cancellable: true, Pulls: true, Summary: "Check a preset against its chart, and create or replace it"}, s.putPreset)
	handle(s, route{ID: "delete-preset", Pattern: "DELETE /presets/{preset}", Rule: authz.Admins, Summary: "Delete a preset"}, s.deletePreset)
}

// ChartQuery names a chart. The name holds slashes, so it is not in the path.
type ChartQuery struct {
	Chart string `query:"chart" required:"true" example:"charts/vllm-serve"`
}

// ChartVersionQuery names one version of a chart.
type ChartVersionQuery struct {
	ChartQuery
	Version string `query:"version" doc:"A version or a range; unless given, the newest stable one, or the newest pre-release if there is none"`
}

// PresetPath names a preset.
type PresetPath struct {
	ChartQuery
	Preset string `path:"preset"`
}

func (s *Server) listCharts(ctx context.Context, in *struct {
	catalog.Search
	db.Page
}) (*answer[catalog.ChartList], error) {
	return reply(s.Catalog.Charts(ctx, in.Search, in.Page))
}

func (s *Server) listChartVersions(ctx context.Context, in *struct {
	ChartQuery
	db.Page
}) (*answer[db.List[catalog.Version]], error) {
	return reply(s.Catalog.Versions(ctx, in.Chart, in.Page))
}

func (s *Server) getChart(ctx context.Context, in *ChartVersionQuery) (*answer[catalog.ChartDetails], error) {
	return reply(s.Catalog.Details(ctx, in.Chart, in.Version))
}

func (s *Server) listPresets(ctx context.Context, in *struct {
	ChartQuery
	db.Page
}) (*answer[db.List[catalog.Preset]], error) {
	presets, err := s.Catalog.Presets(ctx, in.Chart, in.Page)
	for i := range presets.Items {
		s.hideOtherWorkspaces(ctx, &presets.Items[i])
	}
	return reply(presets, err)
}

func (s *Server) getPreset(ctx context.Context, in *PresetPath) (*versioned[*catalog.Preset], error) {
	preset, err := s.Catalog.Preset(ctx, "", in.Chart, in.Preset)
	if err == nil {
		s.hideOtherWorkspaces(ctx, preset)
	}
	return replyVersioned(preset, err)
}

func (s *Server) hideOtherWorkspaces(ctx context.Context, preset *catalog.Preset) {
	preset.DefaultIn = slices.DeleteFunc(preset.DefaultIn, func(workspace string) bool {
		_, denied := authz.Authorize(ctx, s.Members, authz.CallerOf(ctx), authz.Viewers, workspace)
		return denied != nil
	})
}

func (s *Server) putPreset(ctx context.Context, in *struct {
	PresetPath
	etag.Condition
	Version string `query:"version" doc:"The version of the chart to check against; the newest unless given"`
	Body    catalog.PresetContent
}) (*versioned[admit.SavedPreset], error) {
	audit.Note(ctx, "chart", in.Chart)
	return replyVersioned(s.Instances.Presets.Put(ctx, in.Chart, in.Version, catalog.Preset{Name: in.Preset, PresetContent: in.Body}, in.Condition))
}

func (s *Server) deletePreset(ctx context.Context, in *struct {
	PresetPath
	etag.Condition
	InUseConsent
}) (*struct{}, error) {
	audit.Note(ctx, "chart", in.Chart)
	preset, err := s.Catalog.Preset(ctx, "", in.Chart, in.Preset)
	if err != nil {
		return nil, err
	}
	instances, err := s.Instances.Records.UsingPreset(ctx, in.Chart, in.Preset)
	if err := cmp.Or(err, preset.Meets(in.Condition), in.check(ctx, "preset "+in.Preset, instances, "another preset or none")); err != nil {
		return nil, err
	}
	return nil, s.Catalog.DeletePreset(ctx, in.Chart, in.Preset, in.Condition)
}
