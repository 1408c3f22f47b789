package controllers

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/report"
)

// admission is how far Kueue's model has got with a workload.
type admission int

const (
	undecided admission = iota
	admitted
	admittedLater
	neverAdmitted
)

// submission is a new Job or JobSet that waits for Kueue, with a workload for each pod set.
type submission struct {
	queue.Workload
	parts []*workload
}

// submit does nothing without a queue. Kueue decides once the controllers run, since Helm may yet create that queue.
func (m *Manager) submit(object metav1.Object, queueName string, parts ...*workload) {
	if queueName == "" {
		return
	}
	s := submission{queue.Workload{Object: object, Ref: parts[0].ref, Queue: queueName}, parts}
	for _, w := range parts {
		countPath := w.replicasPath
		if countPath == "" {
			countPath = "spec.parallelism"
		}
		s.PodSets = append(s.PodSets, queue.PodSet{Template: w.current.template, TemplatePath: w.templatePath, CountPath: countPath, Count: w.replicas})
	}
	m.submitted = append(m.submitted, s)
}

func (m *Manager) admitSubmitted() {
	kueue := queue.New(m.API)
	for _, s := range m.submitted {
		if !s.parts[0].abandoned && m.Err() == nil {
			s.decide(kueue)
		}
	}
	m.submitted = nil
}

func (s submission) decide(kueue *queue.Kueue) {
	decision, err := kueue.Admit(s.Workload)
	if err != nil {
		hold(s.parts, err.Error())
		return
	}
	state := admitted
	if f := decision.Finding; f != nil {
		s.parts[0].remark(*f)
		hold(s.parts, "they wait in queue "+s.Queue+", and Berth cannot tell that they then find room")
		if state = admittedLater; f.Severity == report.Error {
			state = neverAdmitted
		}
	}
	for i, w := range s.parts {
		if w.admission = state; state == neverAdmitted {
			continue
		}
		for _, flavor := range decision.Flavors[i] {
			flavor.Apply(&w.current.template.Spec)
		}
	}
}

// dropQueueGates removes what Kueue's webhook adds to the pod of a dry run, which it takes for a workload of its own.
func dropQueueGates(spec *corev1.PodSpec) {
	spec.SchedulingGates = slices.DeleteFunc(spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool { return strings.HasPrefix(gate.Name, queue.Prefix) })
}

// fitsLater is true of a pod that is sure to get a node once the pods of Jobs and of queues have ended.
func (s *podSet) fitsLater(p *pod) bool {
	request, mountable := s.request(p)
	if !mountable || s.beyondModel(p) {
		return false
	}
	fits, err := s.Scheduler.FitsOnceFree(request, func(other *corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(other)
		return owner != nil && (owner.Kind == "Job" || owner.Kind == "JobSet") || other.Labels[queue.Label] != ""
	})
	s.check(err)
	return fits
}

// waitsForRoom is the answer for an admitted pod that finds no node. A queue is there for waiting, so full nodes are no error.
func (s *podSet) waitsForRoom(p *pod, f report.Finding) report.Finding {
	if lasting := s.noNodeHolds(p); lasting != nil {
		return *lasting
	}
	if slices.Contains([]report.Code{"schedule/resources", "schedule/gpu-cards", "schedule/host-port", "schedule/pod-affinity", "schedule/spread"}, f.Code) {
		f.Severity, f.Notes = report.Warning, append(f.Notes, "its queue admits it, and its pods then wait for others to end")
		if !s.fitsLater(p) {
			s.SkipPart("the placement of the pods", s.ref, "Berth cannot tell that they find a node once other pods have ended")
		}
	}
	return f
}
