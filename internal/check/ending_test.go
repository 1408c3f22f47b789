package check_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

const sizedChart = `
-- chart/values.yaml --
web: {replicas: 2, resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 2, memory: 1Gi}}}
cache: {replicas: 1, resources: {requests: {memory: 512Mi}}}
-- templates/app.yaml --
{{- range $name := list "web" "cache" }}{{ with get $.Values $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }} }
spec:
  replicas: {{ .replicas }}
  selector: {matchLabels: {app: {{ $name }} }}
  template:
    metadata: {labels: {app: {{ $name }} }}
    spec:
      containers: [{name: main, image: example.com/app:1, resources: {{ toJson .resources }} }]
{{- end }}{{ end }}
-- cluster.yaml --
`

// drawBounds makes floors, ceilings, a quota and a node without regard to each other.
func drawBounds(random *rand.Rand) string {
	amounts := func() string {
		return fmt.Sprintf("{cpu: %dm, memory: %dMi}", 250<<random.IntN(5), 256*(1+random.IntN(8)))
	}
	var objects []string
	for i, bound := range []string{"min", "max", "min", "max", "maxLimitRequestRatio"} {
		kind, amount := []string{"Container", "Container", "Pod"}[random.IntN(3)], amounts()
		if bound == "maxLimitRequestRatio" {
			amount = fmt.Sprintf("{cpu: %d}", 1+random.IntN(2))
		}
		if random.IntN(2) == 0 {
			objects = append(objects, fmt.Sprintf("{apiVersion: v1, kind: LimitRange, metadata: {name: range-%d}, spec: {limits: [{type: %s, %s: %s}]}}", i, kind, bound, amount))
		}
	}
	return "---\n" + strings.Join(append(objects,
		"{apiVersion: v1, kind: ResourceQuota, metadata: {name: workspace}, spec: {hard: "+amounts()+"}}",
		"{apiVersion: v1, kind: Node, metadata: {name: only}, status: {allocatable: "+amounts()+"}}",
	), "\n---\n") + "\n"
}

// The search must end of its own accord, and not at its deadline. What it offers must hold.
func TestTheSearchEndsOnContradictoryBounds(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	t.Parallel()
	random, fixed, hopeless := rand.New(rand.NewPCG(3, 4)), 0, 0
	for range 40 {
		bounds := drawBounds(random)
		request := unpackArchive(t, txtar.Parse([]byte(sizedChart+bounds))).request(t)
		result, err := check.Run(t.Context(), request)
		if must(t, err); strings.Contains(show(t, result), "ran out of time") {
			t.Fatalf("the search does not end on:\n%s", bounds)
		}
		if fix := result.Report.Fix; fix != nil {
			fixed++
			request.Values = request.Values.With(values.NewLayer("fix", fix.Values))
			again, err := check.Run(t.Context(), request)
			if must(t, err); again.Report.Verdict != fix.Verdict {
				t.Errorf("%v gives %s on:\n%s", fix.Flags, again.Report.Verdict, bounds)
			}
		} else if result.Report.Verdict == report.Fails {
			hopeless++
		}
		request.Chart.Close()
	}
	if fixed < 3 || hopeless < 3 {
		t.Errorf("%d were fixed and %d were not, which shows too little", fixed, hopeless)
	}
}

// countdown is a context that ends once it has been asked often enough, which needs no clock.
type countdown struct {
	context.Context
	left   atomic.Int64
	cancel context.CancelFunc
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestACheckThatIsCancelledGivesNoReport(t *testing.T) {
	t.Parallel()
	request := unpackArchive(t, txtar.Parse([]byte(sizedChart+drawBounds(rand.New(rand.NewPCG(1, 1)))))).request(t)
	for looks := int64(1); ; looks += 1 + looks/2 {
		ctx := &countdown{}
		ctx.Context, ctx.cancel = context.WithCancel(t.Context())
		ctx.left.Store(looks)
		_, err := check.Run(ctx, request)
		ended := ctx.Context.Err() != nil
		if ctx.cancel(); ended && !errors.Is(err, context.Canceled) || !ended && err != nil {
			t.Fatalf("after %d looks at the context, the error is %v", looks, err)
		}
		if !ended {
			if looks < 10 {
				t.Errorf("the whole check looked at its context only %d times", looks)
			}
			return
		}
	}
}
