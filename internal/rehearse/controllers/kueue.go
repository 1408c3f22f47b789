package controllers

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/workload"
)

// admission is how far Kueue's model has got with a workload.
type admission int

const (
	undecided admission = iota
	admitted
	admittedLater
	neverAdmitted
)

// submit leaves the decision until the controllers run, since Helm may yet create the queue.
func (r *run) submit() {
	r.submitted = &queue.Workload{Object: r.w.Object, Queue: r.w.Queue}
	for _, set := range r.w.Sets {
		r.submitted.PodSets = append(r.submitted.PodSets, queue.PodSet{PodSet: set.PodSet, Template: set.Current.Template})
	}
}

func admitQueued(api *apiserver.Server, runs []*run) {
	kueue := queue.New(api)
	for _, r := range runs {
		if r.submitted != nil && !r.abandoned && r.m.Err() == nil {
			r.follow(kueue.Admit(*r.submitted))
			r.submitted = nil
		}
	}
}

func (r *run) follow(decision queue.Decision) {
	w := r.w
	if gap := decision.Gap; gap != nil {
		gap.Part, gap.Object, gap.Related = cause.Pods, w.Ref, cmp.Or(gap.Related, cause.Ref{Name: w.Queue})
		w.Suspend(gap)
		return
	}
	r.admission = admitted
	if c := decision.Cause; c != nil {
		w.Report(*c)
		w.Suspend(new(w.Gap(cause.Pods, cause.QueuedForRoom, w.Queue)))
		if r.admission = admittedLater; c.Fails() {
			r.admission = neverAdmitted
		}
	}
	for i, flavors := range decision.Flavors {
		for _, flavor := range flavors {
			flavor.Apply(&w.Sets[i].Current.Template.Spec)
		}
	}
}

// dropQueueGates removes what Kueue's webhook adds to the pod of a dry run, which it takes for a workload of its own.
func dropQueueGates(spec *corev1.PodSpec) {
	spec.SchedulingGates = slices.DeleteFunc(spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool { return strings.HasPrefix(gate.Name, queue.Prefix) })
}

// fitsLater is true of a pod that is sure to get a node once the pods of Jobs and of queues have ended.
func (j judge) fitsLater(p *workload.Pod) bool {
	request, mountable := j.m.pods.request(p)
	if !mountable || j.m.pods.beyondModel(p) {
		return false
	}
	fits, err := j.m.Scheduler.FitsOnceFree(request, func(other *corev1.Pod) bool {
		kind := j.m.Kinds.Get(cause.ControllerOf(other).Kind)
		return kind != nil && kind.Finishes || other.Labels[queue.Label] != ""
	})
	j.Fail(err)
	return fits
}

// waitsForRoom is the answer for an admitted pod that finds no node. A queue is there for waiting, so full nodes are no error.
func (j judge) waitsForRoom(p *workload.Pod, c cause.Cause) []cause.Cause {
	if lasting := j.m.pods.noNodeHolds(p); lasting != nil {
		return lasting
	}
	switch c.Code() {
	case "schedule/resources", "schedule/gpu-cards", "schedule/host-port", "schedule/pod-affinity", "schedule/spread":
		doubt := cause.Doubt{Note: cause.Note{Topic: cause.AdmittedToWait}}
		if c.Transient = j.fitsLater(p); !c.Transient {
			doubt.Gap = j.Gap(cause.PodPlacement, cause.NodeUnsureLater, "")
		}
		c = c.Doubted(doubt)
	}
	return []cause.Cause{c}
}
