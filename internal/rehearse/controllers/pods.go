package controllers

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// These bound the work that an absurd count of replicas can cause.
const (
	MaxPods    = 2000
	maxWaiting = 100
)

type podState int

const (
	waiting podState = iota // for a node
	ready
	unready // on a node, from an earlier template, and failing
	gone
)

type pod struct {
	*corev1.Pod
	set   *podSet
	state podState
	// adopted says that it is from the snapshot; placed, that this rehearsal chose its node.
	adopted, placed bool
	// triedAt is the moment of its last failed placement.
	triedAt int
}

// podSet is the pods of one template, as a ReplicaSet holds them.
type podSet struct {
	*workload
	template *corev1.PodTemplateSpec
	owner    *metav1.OwnerReference
	pods     []*pod
	// finished names the pods that ran to completion.
	finished []string
	// refusal is the API server's answer to the last pod, with paths in that pod, given at refusedAt.
	refusal    []report.Finding
	exceeded   []shim.Excess
	refusedPod *corev1.Pod
	refusedAt  int
	// distinct says that its pods differ in ways that matter to the scheduler.
	distinct bool
}

func (w *workload) newSet(template *corev1.PodTemplateSpec, owner *metav1.OwnerReference, labels map[string]string) *podSet {
	template = template.DeepCopy()
	for name, value := range labels {
		metav1.SetMetaDataLabel(&template.ObjectMeta, name, value)
	}
	return &podSet{workload: w, template: template, owner: owner}
}

func (s *podSet) count(state podState) int {
	n := 0
	for _, p := range s.pods {
		if p.state == state {
			n++
		}
	}
	return n
}

// draft is a pod as the controller sends it.
func (s *podSet) draft() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: s.owner.Name + "-", Namespace: s.key.namespace, OwnerReferences: []metav1.OwnerReference{*s.owner},
			Labels: maps.Clone(s.template.Labels), Annotations: maps.Clone(s.template.Annotations),
		},
		Spec: *s.template.Spec.DeepCopy(),
	}
}

// mayCreate is false while nothing has changed since the last refusal, and at the bounds.
func (s *podSet) mayCreate() bool {
	s.capped = s.capped || len(s.pods) >= MaxPods
	return s.refusedAt != s.openings && len(s.pods) < MaxPods && s.count(waiting) < maxWaiting && s.Err() == nil
}

// create sends a pod through admission and queues it for a node. It returns nil if the pod is refused.
func (s *podSet) create(draft *corev1.Pod) *pod {
	if s.sample == nil && s == s.current {
		s.sample = draft.DeepCopy()
	}
	if s.Mutate != nil {
		s.Mutate(Origin{s.ref, s.templatePath}, draft)
	}
	if s.admission != undecided {
		dropQueueGates(&draft.Spec)
	}
	var admitted *corev1.Pod
	result := shim.Result{Findings: s.cardRefusal(draft)}
	if !result.Refused() {
		var answer apiserver.Result
		admitted, answer = s.API.CreatePod(draft)
		result = shim.Worded(s.Manager.namespace, answer)
	}
	if result.Refused() {
		s.refusal, s.exceeded, s.refusedPod, s.refusedAt = result.Findings, result.Exceeded, draft, s.openings
		return nil
	}
	if s.refusal = nil; s == s.current {
		for _, f := range shim.Attribute(result.Findings, s.ref, s.templatePath) {
			s.remark(f)
		}
	}
	return s.enqueue(admitted)
}

func (s *podSet) enqueue(admitted *corev1.Pod) *pod {
	p := &pod{Pod: admitted, set: s}
	s.pods, s.pending = append(s.pods, p), append(s.pending, p)
	s.moves++
	return p
}

// scale creates or retires pods until there are n, as far as it can.
func (s *podSet) scale(n int) {
	for len(s.pods) < n && s.mayCreate() && s.create(s.draft()) != nil {
	}
	for len(s.pods) > n && s.Err() == nil {
		s.leastNeeded().delete()
	}
	if len(s.pods) == n {
		s.refusal = nil
	}
}

// leastNeeded follows the ReplicaSet controller: pods that do not serve, cheap ones, crowded ones, new ones.
func (s *podSet) leastNeeded() *pod {
	crowd := map[string]int{}
	for _, p := range s.workload.pods() {
		crowd[p.Spec.NodeName]++
	}
	rank := func(p *pod) []int {
		cost, _ := strconv.Atoi(p.Annotations[corev1.PodDeletionCost])
		return []int{slices.Index([]podState{waiting, unready, ready}, p.state), cost, -crowd[p.Spec.NodeName]}
	}
	candidates := slices.Clone(s.pods)
	if !s.order.Reverse {
		slices.Reverse(candidates)
	}
	if len(candidates) > 1 {
		s.chosen++
	}
	return slices.MinFunc(candidates, func(a, b *pod) int { return slices.Compare(rank(a), rank(b)) })
}

func (p *pod) delete() {
	s := p.set
	s.restarts = s.restarts || p.adopted && p.state != waiting && s != s.current && s.replicas > 0
	p.leave()
	s.API.Delete(snapshot.Pod, p.Namespace, p.Name)
	s.dropEphemeral(p.Pod)
}

// complete ends a pod, which frees its node and its quota but leaves the object.
func (p *pod) complete() {
	p.leave()
	succeeded := *p.Pod
	succeeded.Status.Phase = corev1.PodSucceeded
	p.set.API.Put(&succeeded)
	p.set.finished = append(p.set.finished, p.Name)
}

func (p *pod) leave() {
	s := p.set
	s.dequeue(p)
	s.Scheduler.Vacate(p.Pod)
	s.pods = slices.DeleteFunc(s.pods, func(other *pod) bool { return other == p })
	p.state = gone
	s.moves++
	s.openings++
}

func (m *Manager) dequeue(p *pod) {
	if p.state == waiting {
		m.pending = slices.DeleteFunc(m.pending, func(other *pod) bool { return other == p })
	}
}

// finish completes the running pods of Jobs and hooks, and reports whether there were any.
func (m *Manager) finish(workloads []*workload) bool {
	before := m.moves
	for _, w := range workloads {
		for _, p := range w.pods() {
			if w.finishes && p.state == ready {
				p.complete()
			}
		}
	}
	return m.moves != before
}
