package server

import (
	"context"
	"errors"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/render"
)

// Subchart is the text of a subchart's defaults and schema, which is not to be trusted.
type Subchart struct {
	Mount      []string `json:"mount" doc:"The keys under which its values go: its name or alias, after those of its parents."`
	ValuesYAML string   `json:"valuesYaml"`
	SchemaJSON string   `json:"schemaJson,omitempty"`
}

// SubchartList holds a chart's subcharts at every depth, enabled or not.
type SubchartList struct {
	Items []Subchart `json:"items"`
}

// noTenant shares workers that only load charts, and so see nobody's values.
const noTenant = ""

func (s *Server) listSubcharts(ctx context.Context, in *ChartVersionQuery) (*answer[SubchartList], error) {
	archive, err := s.Catalog.Pull(ctx, in.Chart, in.Version)
	if err != nil {
		return nil, err
	}
	ctx, leave, err := s.Instances.Checker.Turns.Enter(ctx, authz.CallerOf(ctx).Name)
	if err != nil {
		return nil, err
	}
	defer leave()
	session := s.Instances.renders.Acquire(noTenant, render.Source{Archive: archive.Data})
	defer session.Close()
	chart, err := session.Chart(ctx)
	if refusal, ok := errors.AsType[*render.Refusal](err); ok {
		return nil, fault.Invalid.Errorf("%s", refusal.Finding.Message)
	} else if err != nil {
		return nil, err
	}
	list := SubchartList{Items: []Subchart{}}
	for _, sub := range chart.Subcharts {
		list.Items = append(list.Items, Subchart{Mount: sub.Mount, ValuesYAML: sub.ValuesYAML, SchemaJSON: string(sub.Schema)})
	}
	return reply(list, nil)
}
