package controllers

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/report"
)

// unplaced says why a pod has no node.
func (s *podSet) unplaced(p *pod) Outcome {
	request, mountable := s.request(p)
	if !mountable {
		return Outcome{Findings: s.unmountable(p)}
	}
	if s.beyondModel(p) {
		if f := s.noNodeHolds(p); f != nil {
			return Outcome{Findings: []report.Finding{*f}}
		}
	}
	if p.Spec.NodeName != "" {
		return Outcome{Findings: []report.Finding{{
			Code: "schedule/no-node", Severity: report.Error, Object: &s.ref, Fields: s.paths("spec.nodeName"),
			Message: fmt.Sprintf("%s names node %s, which does not exist", s.ref, p.Spec.NodeName), Help: "name a node that exists, or leave nodeName out",
		}}}
	}
	f := s.explain(request)
	switch {
	case s.admission == admitted:
		return Outcome{Findings: []report.Finding{s.waitsForRoom(p, f)}}
	case s != s.current:
		f.Notes = append(f.Notes, fmt.Sprintf("pod %s still has the old template, and a StatefulSet replaces no pod until that one is ready", p.Name))
		f.Code, f.Fields, f.Shortfalls = "schedule/stuck-pod", nil, nil
		f.Message, f.Help = fmt.Sprintf("%s cannot roll out while its old pod %s has no node", s.ref, p.Name), fmt.Sprintf("delete pod %s once the upgrade has begun", p.Name)
	case s.strategyPath != "" && len(s.oldPods()) > 0 && s.fitsWithout(request, podsOf(s.oldPods(), onNode)):
		f.Code, f.Fields = "schedule/rollout-blocked", append([]string{s.strategyPath}, f.Fields...)
		f.Notes = append(f.Notes, f.Message)
		f.Message = fmt.Sprintf("the new pod of %s finds no node while the old ones hold their places", s.ref)
		f.Help = "let an old pod stop first (maxSurge: 0, maxUnavailable: 1), or ask an admin for room for one more pod"
	}
	outcome := Outcome{Findings: []report.Finding{f}}
	if s.racesForNodes(request) {
		outcome.Raced = outcome.Findings
	}
	return outcome
}

func (s *podSet) explain(request scheduler.Request) report.Finding {
	placed := podsOf(s.pods, onNode)
	shortage := scheduler.Shortage{Placed: placed, Missing: max(1, s.replicas-len(placed))}
	if s.kind == daemonSetKind {
		// Each pod has its own node, so only this one's matters.
		shortage.Placed, shortage.Missing = nil, 1
	}
	c, err := s.Scheduler.Explain(request, shortage)
	if s.check(err); err != nil {
		return report.Finding{}
	}
	f := s.schedulerFinding(c)
	if s.kind == daemonSetKind {
		f.Notes = append(f.Notes, fmt.Sprintf("a DaemonSet needs a pod on each node; %d of %d cannot start", s.count(waiting), s.replicas))
	}
	if len(placed) > 0 && s.replicasPath != "" {
		f.Fields = append(f.Fields, s.replicasPath)
		f.Shortfalls = append(f.Shortfalls, podShortfall(s.replicas, len(placed)))
	}
	return f
}

func podShortfall(needed, free int) report.Shortfall {
	return report.Shortfall{Holder: "nodes", Resource: string(corev1.ResourcePods), Needed: strconv.Itoa(needed), Free: strconv.Itoa(free)}
}

func (m *Manager) fitsWithout(request scheduler.Request, others []*corev1.Pod) bool {
	fits, err := m.Scheduler.FitsWithout(request, others)
	m.check(err)
	return fits
}

// racesForNodes is false where no choice of the scheduler can matter: like pods that compete only
// for amounts fill nodes equally in any order, and some pods fit nowhere even with the release gone.
func (s *podSet) racesForNodes(request scheduler.Request) bool {
	var own []*corev1.Pod
	rivals := false
	for _, w := range s.workloads {
		own = append(own, podsOf(w.pods(), onNode)...)
		rivals = rivals || len(w.old) > 0 || w != s.workload && slices.ContainsFunc(w.pods(), func(p *pod) bool { return p.placed })
	}
	alike := !rivals && s.Scheduler.Fungible(request)
	return s.chosen > 0 && !alike && (scheduler.Relational(request.Pod) || len(request.Claims) > 0 || s.fitsWithout(request, own))
}

// unmountable reports the claims that hold a pod back, except those that are judged by themselves.
func (s *podSet) unmountable(p *pod) []report.Finding {
	var findings []report.Finding
	for _, claim := range s.claimsOf(p) {
		if s.resolve(claim); claim.fault == nil || claim.awaited {
			continue
		}
		f := *claim.fault
		if f.Object == nil && f.Code != "" {
			f.Object, f.Message = &s.ref, fmt.Sprintf("%s cannot mount its volume: %s", s.ref, f.Message)
			f.Fields = s.paths(fmt.Sprintf("spec.volumes[%d].persistentVolumeClaim.claimName", claim.indexIn(&p.Spec)))
		}
		if f.Code == "reference/missing-claim" && s.Operated {
			f.Severity, f.Notes = report.Warning, []string{"an operator may create it for one of the release's custom resources"}
		}
		findings = append(findings, reported(f)...)
	}
	return findings
}

// nextObstacle looks past admission for a workload that got no pod through it, so that one run shows both causes.
func (s *podSet) nextObstacle() []report.Finding {
	invalid := slices.ContainsFunc(s.refusal, func(f report.Finding) bool { return f.Severity == report.Error && f.Code.Stage() == "api" })
	if s.refusedPod == nil {
		return nil
	}
	p := &pod{Pod: s.refusedPod.DeepCopy(), set: s}
	// What would be unchecked once the pod is admitted is unchecked already, so a fix does not take the blame for it.
	unmodelled := s.beyondModel(p)
	if invalid || len(s.workload.pods()) > 0 {
		return nil
	}
	legacyscheme.Scheme.Default(p.Pod)
	p.Spec.Volumes = slices.DeleteFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
	request, mountable := s.request(p)
	if !mountable {
		return s.unmountable(p)
	}
	if unmodelled || s.suspended != "" {
		if f := s.noNodeHolds(p); f != nil && !s.sharesFields(*f) {
			return []report.Finding{*f}
		}
		return nil
	}
	// Admission would have added these classes' priority and tolerations.
	if p.Spec.PriorityClassName != "" || p.Spec.RuntimeClassName != nil || s.kind == daemonSetKind || s.fitsWithout(request, nil) {
		return nil
	}
	if f := s.explain(request); slices.Contains([]report.Code{"schedule/node-selector", "schedule/taint", "schedule/cordoned"}, f.Code) ||
		f.Code == "schedule/resources" && !s.sharesFields(f) {
		return []report.Finding{f}
	}
	return nil
}

// sharesFields is true if admission already refuses the numbers that a finding blames.
func (s *podSet) sharesFields(f report.Finding) bool {
	return slices.ContainsFunc(s.refusal, func(refusal report.Finding) bool {
		return slices.ContainsFunc(s.paths(refusal.Fields...), func(field string) bool { return slices.Contains(f.Fields, field) })
	})
}
