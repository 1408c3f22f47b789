package diagnose

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/report"
)

// jobFailures are the reasons with which the Job controller gives up.
var jobFailures = []string{"BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "MaxFailedIndexesExceeded", "FailedIndexes"}

func (d declared) removal() problem {
	p := problem{Finding: d.finding("run/removed", report.Error, fmt.Sprintf("%s was removed outside Berth", d.object)), outlook: certain}
	p.Help = "deploy again to bring it back, or uninstall the instance"
	return p
}

// findRemoved notes the workloads and claims that were applied, and are gone or going.
func (g *glance) findRemoved() {
	for _, d := range g.objects {
		live, known := g.liveObject(d)
		switch {
		case !known || live != nil && (live.GetDeletionTimestamp() == nil || g.hasEnded(live)):
		case live == nil && d.workloadKind() != nil && d.workloadKind().Finishes:
			g.explainAbsentJob(d)
		case g.wasReclaimed(d):
			p := d.removal()
			p.Message = fmt.Sprintf("%s was deleted when what it had borrowed was taken back", d.object)
			g.removed = append(g.removed, p)
		default:
			g.removed = append(g.removed, d.removal())
		}
	}
}

// liveObject is nil for a workload or a claim that does not exist. Of any other object, nothing is known.
func (g *glance) liveObject(d declared) (live metav1.Object, known bool) {
	switch kind := d.workloadKind(); {
	case g.refused.Has(d.GetKind()):
	case kind != nil:
		return named(g.live[kind.GroupKind()], d.namespace, d.GetName()), true
	case d.is("PersistentVolumeClaim"):
		if claim := named(g.claims, d.namespace, d.GetName()); claim != nil {
			return claim, true
		}
		return nil, true
	}
	return nil, false
}

// hasEnded is true of a job that may be going because its time to live is over.
func (g *glance) hasEnded(live metav1.Object) bool {
	return slices.ContainsFunc(g.workloads, func(w *workload) bool {
		return w.uid == live.GetUID() && w.kind.Finishes && (w.Failure != "" || w.Done && len(w.Pods) == 0 && !w.Suspended)
	})
}

// mayHaveExpired is true of a job that is gone, as one with a time to live is once it has ended.
func (g *glance) mayHaveExpired(d declared) bool {
	live, known := g.liveObject(d)
	return known && live == nil && d.workloadKind() != nil && d.workloadKind().Finishes
}

// explainAbsentJob goes by events, which are all that is left of a Job whose time to live ran out between two looks.
func (g *glance) explainAbsentJob(d declared) {
	began := g.Info.LastDeployed
	if d.hook != nil {
		began = d.hook.LastRun.StartedAt
	} else if !g.Since.IsZero() {
		return // It may have ended long before the resume.
	}
	latest := func(reasons ...string) *corev1.Event {
		for _, event := range g.events {
			about := event.InvolvedObject
			if about.Kind == d.GetKind() && about.Name == d.GetName() && slices.Contains(reasons, event.Reason) && !lastSeen(event).Before(began.Truncate(time.Second)) {
				return event
			}
		}
		return nil
	}
	age := g.began.Sub(began)
	if d.hook == nil && latest("SuccessfulCreate") == nil {
		// An earlier revision may have run it.
		age = g.began.Sub(g.Info.FirstDeployed)
	}
	switch failure := latest(jobFailures...); {
	case failure != nil:
		g.removed = append(g.removed, d.failure(failure.Message))
	case latest("Completed") != nil:
	case d.expiresWithin(age):
		g.expired = true
	default:
		g.removed = append(g.removed, d.removal())
	}
}

// expiresWithin is true of a job that its controller may delete that soon.
func (d declared) expiresWithin(age time.Duration) bool {
	seconds, limited, _ := unstructured.NestedInt64(d.Object, "spec", "ttlSecondsAfterFinished")
	_, deletes, _ := unstructured.NestedFieldNoCopy(d.Object, "spec", "deletionStrategy")
	return deletes || limited && float64(seconds) <= age.Seconds()
}
