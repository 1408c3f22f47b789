package kueue

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Preempted is a Workload's condition, and the reason of its event, that tells whom it made room for.
const Preempted = "Preempted"

var (
	// inCohort matches the reasons for which Kueue preempts the workload of another queue, all of which need that queue to borrow.
	inCohort = regexp.MustCompile(`^Preempted to accommodate .* due to [^;]* within the cohort`)
	victim   = regexp.MustCompile(`preemptee path: [^ ;]*/([^ ;/]+)`)
	ofPod    = regexp.MustCompile(`^pod-(.+)-[0-9a-f]{5}$`)
)

// Reclaim is Kueue taking borrowed quota away from a Workload. It holds nothing of the workload that got the quota.
type Reclaim struct {
	Workload types.UID
	// Pod is set if the Workload stood for one pod. Both are deleted then, and only an event is left of them.
	Pod string
	// ClusterQueue is the borrower's. Early versions of Kueue do not tell it.
	ClusterQueue string
	At           time.Time
}

func reclaim(uid types.UID, name, message string, at time.Time) *Reclaim {
	if !inCohort.MatchString(message) {
		return nil
	}
	r := &Reclaim{Workload: uid, At: at}
	if path := victim.FindStringSubmatch(message); path != nil {
		r.ClusterQueue = path[1]
	}
	if pod := ofPod.FindStringSubmatch(name); pod != nil {
		r.Pod = pod[1]
	}
	return r
}

// Reclaim is nil unless the Workload has lost borrowed quota, and has had none since.
func (w *Workload) Reclaim() *Reclaim {
	if preempted := meta.FindStatusCondition(w.Status.Conditions, Preempted); w.Is(Preempted) {
		return reclaim(w.UID, w.Name, preempted.Message, preempted.LastTransitionTime.Time)
	}
	return nil
}

// ReclaimIn is nil for an event that tells of none.
func ReclaimIn(event *corev1.Event) *Reclaim {
	about := event.InvolvedObject
	if event.Reason != Preempted || about.Kind != "Workload" || !strings.HasPrefix(about.APIVersion, Group+"/") {
		return nil
	}
	at := event.LastTimestamp.Time
	if at.IsZero() {
		at = event.CreationTimestamp.Time
	}
	return reclaim(about.UID, about.Name, event.Message, at)
}

// OfPods is true of a Workload that goes with its pods. Any other outlives a preemption.
func (w *Workload) OfPods() bool {
	return !slices.ContainsFunc(w.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind != "Pod" })
}

// ReservedAt is when it got the quota that it holds. It is zero without any, and once it has been told to give it up.
func (w *Workload) ReservedAt() time.Time {
	if !w.Is("QuotaReserved") || w.Is("Evicted") || w.Is("Finished") {
		return time.Time{}
	}
	return meta.FindStatusCondition(w.Status.Conditions, "QuotaReserved").LastTransitionTime.Time
}
