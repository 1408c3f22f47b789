package diagnose

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/kube/kueue"
	model "github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// SetStopped says whether the release is meant to be stopped. If nobody says, the marks that a stop leaves on its objects decide.
func (r *Release) SetStopped(stopped bool) { r.stopped = &stopped }

func (r *Release) isStopped(o *observation) bool {
	if r.stopped != nil {
		return *r.stopped
	}
	dequeued := slices.ContainsFunc(o.requests, func(request *kueue.Workload) bool { return request.StoppedBy() == r.name })
	return !o.Info.Status.IsPending() && (dequeued || slices.ContainsFunc(o.objects, func(d declared) bool { return o.recordOf(d).Stopped() }))
}

func (o *observation) recordOf(d declared) stop.Record {
	if live := named[metav1.Object](o.live[d.GroupVersionKind().GroupKind()], d.namespace, d.GetName()); live != nil {
		return stop.Of(live)
	}
	return stop.Record{}
}

// deletedByStop is true of an object that a stopped release may lack.
func (o *observation) deletedByStop(d declared) bool {
	kind := d.GroupVersionKind().GroupKind()
	return o.stopped && (kind == model.PodKind || kind == stop.ResourceClaim || d.registered != nil && d.registered.IgnoresStop != nil)
}

// setByStop are the paths, as drift names them, at which a live object is still as a stop left it.
func setByStop(live *unstructured.Unstructured) (paths []string) {
	for _, field := range stop.Of(live).InForce(live) {
		path := ""
		for _, key := range field.Path {
			path = childPath(path, key)
		}
		paths = append(paths, path)
	}
	return paths
}

func isWithin(path string, parents []string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return path == parent || strings.HasPrefix(path, parent+".") })
}

// idle is true of a stopped release that has no pod left.
func (o *observation) idle() bool {
	return o.stopped && all(o.workloads, func(w *workload) bool { return all(w.allPods(), podutil.IsPodTerminal) })
}

// withdrawn names the workloads that Berth has changed after the revision failed.
func (o *observation) withdrawn() (notes []string) {
	for _, d := range o.objects {
		if record := o.recordOf(d); record.Undone {
			notes = append(notes, d.object.String()+" was put back as it was before, since it lacked a pod")
		} else if record.Lowered() {
			notes = append(notes, d.object.String()+" was scaled down or switched off, since it lacked a pod")
		}
	}
	return notes
}
