package diagnose

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	model "github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/batch"
)

func TestWhatNamesNoQueueMayBeQueued(t *testing.T) {
	gated := &corev1.Pod{Spec: corev1.PodSpec{SchedulingGates: []corev1.PodSchedulingGate{{Name: "kueue.x-k8s.io/admission"}}}}
	for name, c := range map[string]struct {
		kind   schema.GroupKind
		object metav1.Object
		want   bool
	}{
		"a Job":       {batch.Job.GroupKind(), &batchv1.Job{}, true},
		"a gated pod": {model.PodKind, gated, true},
		"a plain pod": {model.PodKind, &corev1.Pod{}, false},
	} {
		if o := (&observation{live: map[schema.GroupKind][]metav1.Object{c.kind: {c.object}}}); o.mayBeQueued() != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

func TestNeverAdmitted(t *testing.T) {
	const (
		main   = "couldn't assign flavors to pod set main: "
		unused = "insufficient unused quota for cpu in flavor a, 2 more needed"
		beyond = "insufficient quota for cpu in flavor b, previously considered podsets requests (0) + current podset request (3) > maximum capacity (2)"
	)
	for message, want := range map[string]bool{
		main + unused:                        false,
		main + beyond:                        true,
		main + beyond + ", " + unused:        false,
		main + unused + "; " + main + beyond: true,
		main + "resource nvidia.com/gpu unavailable in ClusterQueue": true,
		main + "flavor a doesn't match node affinity":                true,
		"LocalQueue team doesn't exist":                              true,
		"Workload namespace doesn't match ClusterQueue selector":     true,
		"ClusterQueue main is inactive":                              false,
		"Kueue has not come to it yet":                               false,
	} {
		if neverAdmitted(message) != want {
			t.Errorf("%s: want %t", message, want)
		}
	}
}
