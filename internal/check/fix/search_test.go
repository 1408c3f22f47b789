package fix_test

import (
	"context"
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/fix"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Try takes no notice of the context, so only the search itself can.
func TestSearchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failing := &fix.Trial{
		Objects: []rehearse.Object{{Unstructured: &unstructured.Unstructured{Object: map[string]any{"kind": "Pod", "metadata": map[string]any{"name": "a"}}}}},
		Outcome: cause.Outcome{Causes: []cause.Cause{{Rule: cause.Invalid{}, Object: cause.Ref{Kind: snapshot.Pod, Name: "a"}}}},
	}
	trials := 0
	_, err := fix.Search(ctx, fix.Problem{
		Trial: failing, Snapshot: snapshot.Empty(), Tracer: trace.New(ctx, trace.Chart{Objects: failing.Objects}),
		Given:     map[string]any{"a": 1.0, "b": 2.0},
		Misplaced: []fix.Misplaced{{From: tree.Path{"a"}, To: tree.Path{"x"}}, {From: tree.Path{"b"}, To: tree.Path{"y"}}},
		Try: func(map[string]any) (*fix.Trial, error) {
			trials++
			cancel()
			return failing, nil
		},
	})
	if trials != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("%d trials, and the error %v", trials, err)
	}
}
