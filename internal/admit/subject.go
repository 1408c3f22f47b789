package admit

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// subject is what a check is about: a chart with values, or else a stored revision.
type subject struct {
	verb               release.Verb
	archive            *catalog.Archive
	preset, presetYAML string
	values             values.Stack
	// findings come from reading the values. An error among them cannot be overridden.
	findings []report.Finding
	// earlier is the revision whose values an upgrade drops where it does not repeat them, unless the user means to.
	earlier *instance.OperationRecord

	rollbackTo int
	// asker takes the check's turn in place of the caller, if set.
	asker string
	noFix bool
}

func (s subject) unreadable() bool { return slices.ContainsFunc(s.findings, isError) }

func isError(f report.Finding) bool { return f.Severity == report.Error }

// subjectOf fetches the chart and layers the values of a request. For a new instance, base is empty.
func (s *Checker) subjectOf(ctx context.Context, workspace string, request instance.CheckRequest, base *instance.OperationRecord) (sub subject, err error) {
	archive, err := s.chartOf(ctx, request, base.Content)
	if err != nil {
		return sub, err
	}
	if sub, err = deploying(archive, request.DeployRequest, base); err != nil {
		return sub, err
	}
	preset, err := s.presetOf(ctx, workspace, archive.Chart, request.Preset, base.Content)
	if preset == nil || err != nil {
		return sub, err
	}
	return sub.withPreset(preset.Name, preset.ValuesYAML), nil
}

// deploying is a chart with a request's own values.
func deploying(archive *catalog.Archive, request instance.DeployRequest, base *instance.OperationRecord) (subject, error) {
	sub := subject{verb: release.Deploy, archive: archive}
	if base.Revision > 0 && !slices.Contains(request.Accept, values.DroppedCode) {
		sub.earlier = base
	}
	given, err := json.Marshal(request.Values)
	sub.values, sub.findings = values.Inputs{YAML: request.ValuesYAML, JSON: given, RejectConflicts: request.OnConflict == "reject"}.Load()
	return sub, err
}

func (s subject) withPreset(name, text string) subject {
	layer, findings := values.Parse("preset "+name, []byte(text))
	s.preset, s.presetYAML = name, text
	s.values, s.findings = s.values.WithPreset(name, layer.Values), append(s.findings, findings...)
	return s
}

func (s *Checker) chartOf(ctx context.Context, request instance.CheckRequest, current instance.Content) (*catalog.Archive, error) {
	if len(request.ChartArchive) > 0 {
		return &catalog.Archive{Data: request.ChartArchive}, nil
	}
	chart, version := request.Chart, request.Version
	if chart == "" {
		chart, version = current.Chart, cmp.Or(version, current.Version)
	}
	// An adopted release may know only its chart's own name.
	if chart == "" || (request.Chart == "" && !inRegistry(chart)) {
		return nil, fault.Invalid.Fieldf("chart", "name the chart: a registry's name, a slash, and the chart's path there")
	}
	archive, err := s.Catalog.Pull(ctx, chart, version)
	if err == nil && request.Chart+request.Version == "" && current.Digest != "" && archive.Digest != current.Digest {
		return nil, fault.Conflict.Fieldf("version", "%s %s has been published again: it was %s and is now %s; name the version to take the new one",
			chart, version, current.Digest, archive.Digest)
	}
	return archive, instance.Blame("chart", err)
}

func (s *Checker) presetOf(ctx context.Context, workspace, chart string, asked *string, current instance.Content) (*catalog.Preset, error) {
	if asked == nil && chart == current.Chart {
		asked = &current.Preset
	}
	if chart == "" || (asked != nil && *asked == "") {
		return nil, nil
	}
	name := ""
	if asked != nil {
		name = *asked
	}
	preset, err := s.Catalog.Preset(ctx, workspace, chart, name)
	return preset, instance.Blame("preset", err)
}

// base is what an upgrade keeps where it says nothing: as in Helm, the last revision that ran, if any did.
func (s *Checker) base(ctx context.Context, r instance.Record, last *instance.OperationRecord) (*instance.OperationRecord, error) {
	// A stop or a resume is no revision.
	if last.State != instance.Unsuccessful && (last.Revision > 0 || last.FinishedAt == nil) {
		return last, nil
	}
	made, err := s.Operations.Revisions(ctx, r.ID)
	if i := slices.IndexFunc(made, (*instance.OperationRecord).Succeeded); i >= 0 {
		last = made[i]
	}
	return last, err
}
