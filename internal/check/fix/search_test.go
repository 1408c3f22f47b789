package fix_test

import (
	"context"
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/check/fix"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Try takes no notice of the context, so only the search itself can.
func TestSearchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failing := fix.Outcome{
		Objects: []rehearse.Object{{Unstructured: &unstructured.Unstructured{Object: map[string]any{"kind": "Pod", "metadata": map[string]any{"name": "a"}}}}},
		Report:  &report.Report{Findings: []report.Finding{{Code: "api/invalid", Severity: report.Error, Object: &report.Object{Kind: "Pod", Name: "a"}}}},
	}
	trials := 0
	_, err := fix.Search(ctx, fix.Problem{
		Outcome: failing, Snapshot: snapshot.Empty(), Tracer: trace.New(ctx, trace.Chart{Objects: failing.Objects}),
		Given:     map[string]any{"a": 1.0, "b": 2.0},
		Misplaced: []fix.Misplaced{{From: tree.Path{"a"}, To: tree.Path{"x"}}, {From: tree.Path{"b"}, To: tree.Path{"y"}}},
		Try: func(map[string]any) (fix.Outcome, error) {
			trials++
			cancel()
			return failing, nil
		},
	})
	if trials != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("%d trials, and the error %v", trials, err)
	}
}
