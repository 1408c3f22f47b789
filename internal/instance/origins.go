package instance

import (
	"context"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// Origins returns every value that the chart saw in the latest operation, and the layer that set it.
func (s Views) Origins(ctx context.Context, ref Ref) ([]EffectiveValue, error) {
	r, err := s.Instances.Find(ctx, ref)
	if err != nil {
		return nil, err
	}
	var origins []EffectiveValue
	if err := s.Operations.Read(ctx, r.OperationID, "origins", &origins); err != nil {
		return nil, err
	}
	if !SeesValues(ctx) {
		origins = mapped(origins, EffectiveValue.forViewer)
	}
	return append([]EffectiveValue{}, origins...), nil
}

// OriginsOf lists the values of a check as they are stored.
func OriginsOf(effective values.Effective) []EffectiveValue {
	return mapped(effective.Entries(), func(entry values.Entry) EffectiveValue {
		cite := func(o values.Origin) report.Value {
			return report.Value{Path: entry.Path, Value: o.Value, Layer: o.Layer, Line: o.Line, Column: o.Column}
		}
		return EffectiveValue{Value: cite(entry.Origin), Overrides: mapped(entry.Overrode, cite)}
	})
}
