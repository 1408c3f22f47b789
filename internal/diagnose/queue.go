package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/report"
)

const queuedCode = "run/queued"

var (
	// preemptor is what Kueue says of the workload that took the quota, which may be another workspace's.
	preemptor = regexp.MustCompile(`Preempted to accommodate a workload.*`)
	// victim is what it says of the workload that lost it.
	victim = regexp.MustCompile(`Preempted workload \S+ \(UID.*`)
	// unqueueable are Kueue's reasons that no other workload's end changes.
	unqueueable = regexp.MustCompile(`doesn't exist|doesn't match ClusterQueue selector|resources validation failed|didn't satisfy LimitRange|does not support`)
	noFlavor    = regexp.MustCompile(`maximum capacity|unavailable in ClusterQueue|untolerated taint|doesn't match node affinity`)
	shortQuota  = regexp.MustCompile(`insufficient (?:unused )?quota for (\S+) in flavor|resource (\S+) unavailable`)
)

func withoutPreemptor(message string) string {
	message = victim.ReplaceAllString(message, "Preempted another workload to make room")
	return preemptor.ReplaceAllString(message, "Preempted to make room for another workload")
}

// findRequests also corrects a status by the queue: a suspension is Kueue's, and not the chart's last word.
func (o *observation) findRequests(w *workload) {
	finished := false
	for _, request := range o.requests {
		switch {
		case request.DeletionTimestamp != nil || !o.owners.Descends(request, w.uid):
		case request.Is("Finished"):
			finished = true
		case w.kind.Status != nil && w.Done && !w.Suspended && len(w.Pods) == 0:
			// It has completed, or was scaled to zero. Kueue keeps a StatefulSet's Workload on hold.
		default:
			w.requests = append(w.requests, request)
		}
	}
	switch {
	case !w.queued() && (w.queue == "" || !o.hasKueue || finished):
	case o.stopped && !slices.ContainsFunc(w.requests, (*kueue.Workload).Active), o.stopped && o.recordOf(w.declared).Stopped():
		w.Done, w.requests = true, nil
	case w.Suspended || slices.ContainsFunc(w.requests, isHeld):
		w.Done = false
	case w.Running:
		// Once it has its turn, it may take longer than any operation.
		w.Done = w.hook == nil
	}
}

func (w *workload) queued() bool { return len(w.requests) > 0 }

func isHeld(request *kueue.Workload) bool {
	return !request.Active() || !request.Is("Admitted") || request.Is("Evicted")
}

func (a *assessment) assessQueue(w *workload) {
	for _, request := range w.requests {
		switch {
		case !isHeld(request):
		case request.StoppedBy() != "" && a.Info.Status.IsPending():
			a.doing("%s is being put back into its queue", w.object)
		default:
			a.add(heldBack(w, request))
		}
	}
	if w.Suspended && !w.Done && !slices.ContainsFunc(w.requests, isHeld) {
		a.doing("%s is waiting for Kueue to start it", w.object)
	}
}

func heldBack(w *workload, request *kueue.Workload) problem {
	queue, why := "LocalQueue "+request.Spec.Queue, reasonHeld(request)
	p := problem{Finding: w.finding("run/inadmissible", report.Error, fmt.Sprintf("%s cannot admit %s", queue, w.object)), outlook: needsChange, at: w.seenAt}
	p.Notes = []string{why, "its request to Kueue is Workload " + request.Name}
	for _, short := range shortQuota.FindAllStringSubmatch(why, -1) {
		p.Fields = append(p.Fields, w.resourceFields("requests", cmp.Or(short[1], short[2]))...)
	}
	p.Fields = slices.Compact(slices.Sorted(slices.Values(p.Fields)))
	switch {
	case request.StoppedBy() != "":
		p.Message, p.Help = fmt.Sprintf("a stop or a failed operation has taken %s out of %s", w.object, queue), "resume or deploy the instance through Berth, which puts it back"
	case !request.Active():
		p.Message, p.Help = fmt.Sprintf("%s was deactivated in %s", w.object, queue), "uninstall it and deploy it again, or ask an admin to set spec.active of its Workload"
	case neverAdmitted(why):
		p.Help, p.CommandLine = "name another queue, ask for less, or ask an admin to change the queue", "`berth check` finds the value"
	default:
		p.Code, p.Severity, p.outlook = queuedCode, report.Warning, mayPass
		p.Message, p.Help = fmt.Sprintf("%s waits in %s", w.object, queue), "it starts by itself when its turn comes; asking for less may bring that sooner"
	}
	return p
}

func reasonHeld(request *kueue.Workload) string {
	var reasons []string
	if evicted := meta.FindStatusCondition(request.Status.Conditions, "Evicted"); request.Is("Evicted") && (!request.Active() || evicted.Reason != "Deactivated") {
		reasons = append(reasons, withoutPreemptor(evicted.Message))
	}
	switch reserved := meta.FindStatusCondition(request.Status.Conditions, "QuotaReserved"); {
	case reserved == nil:
	case reserved.Status != metav1.ConditionTrue:
		reasons = append(reasons, withoutPreemptor(reserved.Message))
	default:
		for _, check := range request.Status.Checks {
			if check.State != "Ready" {
				reasons = append(reasons, fmt.Sprintf("admission check %s is %s", check.Name, check.State))
			}
		}
	}
	return cmp.Or(strings.Join(slices.Compact(reasons), "; "), "Kueue has not come to it yet")
}

// neverAdmitted reads Kueue's message, which gives for each pod set that does not fit the reason of every flavor.
func neverAdmitted(message string) bool {
	return unqueueable.MatchString(message) || slices.ContainsFunc(strings.Split(message, "couldn't assign flavors"), func(podSet string) bool {
		return noFlavor.MatchString(podSet) && !strings.Contains(podSet, "insufficient unused quota")
	})
}

func gatedByKueue(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool { return strings.HasPrefix(gate.Name, kueue.Group+"/") })
}
