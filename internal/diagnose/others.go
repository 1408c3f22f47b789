package diagnose

import (
	"context"
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/berth-sh/berth/internal/report"
)

// laggard is an object that is no workload of a known kind, and that is not ready by the rules of Helm's own wait.
type laggard struct {
	declared
	why string
	// stalled says that its controller has given up.
	stalled bool
}

// hasConditions is true of the objects that Helm's wait could find unready, claims and known workloads aside.
func (d declared) hasConditions() bool {
	serviceType, _, _ := unstructured.NestedString(d.Object, "spec", "type")
	return d.hook == nil && d.workloadKind() == nil && (!d.builtIn() || d.is("Service") && serviceType == "LoadBalancer")
}

func (g *glance) readOthers(ctx context.Context) error {
	for _, d := range g.objects {
		if !d.hasConditions() {
			continue
		}
		live, err := g.get(ctx, d)
		switch {
		case apierrors.IsForbidden(err):
			// The workspace has lost the kind since it was applied.
		case apierrors.IsNotFound(err), err == nil && live.GetDeletionTimestamp() != nil:
			g.removed = append(g.removed, d.removal())
		case err != nil:
			return err
		default:
			g.judgeConditions(d, live)
		}
	}
	return nil
}

func (g *glance) judgeConditions(d declared, live *unstructured.Unstructured) {
	switch result, err := status.Compute(live); {
	case err != nil:
		g.laggards = append(g.laggards, laggard{declared: d, why: "Berth cannot read its status"})
	case result.Status != status.CurrentStatus:
		g.laggards = append(g.laggards, laggard{declared: d, why: result.Message, stalled: result.Status == status.FailedStatus})
	}
}

// stalls are the problems of the laggards.
func (g *glance) stalls() (problems []problem) {
	for _, l := range g.laggards {
		if l.stalled {
			p := problem{Finding: l.finding("run/refused", report.Error, "its operator has given up on "+l.object.String()), outlook: final, at: g.began}
			p.Notes, p.Help = []string{l.why}, "change what the operator names, and deploy again"
			problems = append(problems, p)
		}
	}
	return problems
}

func (g *glance) get(ctx context.Context, d declared) (*unstructured.Unstructured, error) {
	version := d.GroupVersionKind().GroupVersion()
	served, err := shared(g, "", version.String(), recent, func(ctx context.Context, _ metav1.ListOptions) (*metav1.APIResourceList, error) {
		return g.release.client.Discovery().ServerResourcesForGroupVersionWithContext(ctx, version.String())
	})(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == d.GetKind() && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return nil, apierrors.NewNotFound(version.WithResource(d.GetKind()).GroupResource(), d.GetName())
	}
	everywhere := g.release.dynamic.Resource(version.WithResource(served.APIResources[i].Name))
	var objects dynamic.ResourceInterface = everywhere
	if served.APIResources[i].Namespaced {
		objects = everywhere.Namespace(d.namespace)
	}
	return objects.Get(ctx, d.GetName(), metav1.GetOptions{})
}
