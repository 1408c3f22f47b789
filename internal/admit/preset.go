package admit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/wording"
)

// presetTenant is whom the workers that check presets serve. No workspace can have this name.
const presetTenant = "(presets)"

// Presets accepts the presets that fit their charts.
type Presets struct{ Config }

// SavedPreset is a preset with what its check found.
type SavedPreset struct {
	catalog.Preset
	CheckedVersion string           `json:"checkedVersion,omitempty" doc:"The version of the chart that it was checked against, if any"`
	Findings       []report.Finding `json:"findings" doc:"What is probably not as meant, such as a key that the chart never reads"`
	Unchecked      string           `json:"unchecked,omitempty" doc:"Why it was not checked"`
}

// PresetRefusal is the error for values that no deployment of the chart could use.
type PresetRefusal struct{ Report *report.Report }

func (r *PresetRefusal) Error() string { return r.Report.Findings[0].Message }

// Put checks a preset against a version of its chart, by default the newest, and stores it.
// Values that are stored already are never refused, so its description and its workspaces can always be changed.
func (s *Presets) Put(ctx context.Context, chart, version string, preset catalog.Preset, when etag.Condition) (SavedPreset, error) {
	stored, err := s.Catalog.Replaceable(ctx, chart, preset.Name, when)
	if err != nil {
		return SavedPreset{}, err
	}
	saved, err := s.check(ctx, chart, version, preset.ValuesYAML)
	found := &report.Report{}
	found.Add(saved.Findings...)
	wording.Reword(found)
	switch kept := stored.ETag != "" && stored.ValuesYAML == preset.ValuesYAML; {
	case kept && fault.KindOf(err) != "":
		saved.Unchecked = fault.Describe(err)
	case errors.Is(err, fault.Unavailable):
		return saved, fault.Unavailable.Errorf("the preset was not saved, because its chart could not be read to check it: %w", err)
	case err != nil:
		return saved, err
	case found.Verdict == report.Fails && !kept:
		return saved, &PresetRefusal{found}
	}
	if stored, err = s.Catalog.PutPreset(ctx, chart, preset, when); err != nil {
		return saved, err
	}
	saved.Preset, saved.Findings = *stored, found.Findings
	return saved, nil
}

// check fills in all but the preset itself.
func (s *Presets) check(ctx context.Context, chart, version, text string) (SavedPreset, error) {
	layer, ofText := values.ParseDocument(text)
	if i := slices.IndexFunc(ofText, func(f report.Finding) bool { return f.Severity == report.Error }); i >= 0 {
		return SavedPreset{}, fault.Invalid.Fieldf("valuesYaml", "%s", ofText[i].Message)
	}
	archive, err := s.Catalog.Pull(ctx, chart, version)
	if err != nil {
		return SavedPreset{}, err
	}
	findings, err := s.findingsOn(ctx, archive, layer)
	if err != nil {
		return SavedPreset{}, err
	}
	// What is wrong with the chart itself says nothing about the preset.
	if i := slices.IndexFunc(findings, blamesChart); i >= 0 {
		return SavedPreset{Findings: ofText, Unchecked: fmt.Sprintf("%s %s: %s", chart, archive.Version, fault.Reword(findings[i].Message))}, nil
	}
	return SavedPreset{Findings: append(ofText, findings...), CheckedVersion: archive.Version}, nil
}

func blamesChart(f report.Finding) bool {
	return f.Code.Stage() == "template" || f.Code == "values/schema-unusable"
}

func (s *Presets) findingsOn(ctx context.Context, archive *catalog.Archive, layer *values.Layer) ([]report.Finding, error) {
	ctx, leave, err := s.Turns.Enter(ctx, authz.CallerOf(ctx).Name+" on "+presetTenant)
	if err != nil {
		return nil, err
	}
	defer leave()
	session := s.Renders.Acquire(presetTenant, render.Source{Archive: archive.Data})
	defer session.Close()
	result, err := session.Render(ctx, render.Request{Values: values.Stack{}.With(layer), Partial: true, Warn: true})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return result.Findings, nil
}
