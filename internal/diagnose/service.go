package diagnose

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/report"
)

// service is one that the release declares, or that an operator has made for it.
type service struct {
	*corev1.Service
	source   declared
	operated bool
}

func (o *observation) releaseServices() []service {
	var all []service
	for _, d := range o.objects {
		if live := named(o.services, d.namespace, d.GetName()); live != nil && d.is("Service") {
			all = append(all, service{Service: live, source: d})
		}
	}
	for _, live := range o.services {
		if slices.ContainsFunc(o.workloads, func(w *workload) bool { return !w.builtIn() && o.owners.Descends(live, w.uid) }) {
			all = append(all, service{Service: live, source: declared{object: report.Object{Kind: "Service", Name: live.Name}}, operated: true})
		}
	}
	return all
}

// readyEndpoints counts each pod once, though a dual-stack Service lists it twice.
func (o *observation) readyEndpoints(s service) int {
	ready := sets.New[string]()
	for _, slice := range o.endpoints {
		if slice.Namespace != s.Namespace || slice.Labels[discoveryv1.LabelServiceName] != s.Name || len(slice.Ports) == 0 && len(s.Spec.Ports) > 0 {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				ready.Insert(ptr.Deref(endpoint.TargetRef, corev1.ObjectReference{Name: fmt.Sprint(endpoint.Addresses)}).Name)
			}
		}
	}
	return ready.Len()
}

// selected are the unfinished pods that a Service's selector matches.
func (o *observation) selected(s service) []*corev1.Pod {
	selector := labels.SelectorFromValidatedSet(s.Spec.Selector)
	return slices.DeleteFunc(o.pods(), func(pod *corev1.Pod) bool {
		return len(s.Spec.Selector) == 0 || pod.Namespace != s.Namespace || podutil.IsPodTerminal(pod) || pod.DeletionTimestamp != nil || !selector.Matches(labels.Set(pod.Labels))
	})
}

// assessServices blames a Service only once the workloads are ready: until then, they are the cause.
func (a *assessment) assessServices() {
	running := slices.ContainsFunc(a.workloads, func(w *workload) bool { return w.awaited() && len(w.Pods) > 0 })
	if !running || !a.workloadsDone() || a.refused.HasAny("EndpointSlice", "Pod") {
		return
	}
	for _, s := range a.releaseServices() {
		if !s.operated && len(s.Spec.Selector) > 0 && s.Spec.Type != corev1.ServiceTypeExternalName && a.readyEndpoints(s) == 0 {
			a.assessEmptyService(s)
		}
	}
}

func (a *assessment) assessEmptyService(s service) {
	p := problem{Finding: s.source.finding("run/no-endpoints", report.Warning, fmt.Sprintf("Service %s leads to no pod", s.Name))}
	pods := a.selected(s)
	switch {
	case len(pods) == 0:
		p.Notes, p.Fields = []string{"no pod has the labels " + labels.Set(s.Spec.Selector).String()}, []string{"spec.selector"}
		p.Help = "make its selector match the labels of the pods"
	case !slices.ContainsFunc(pods, podutil.IsPodReady):
		p.Notes, p.Help = []string{"none of the pods that it selects is ready"}, "those pods are not this release's: look at their owner"
	case len(s.Spec.Ports) > 0 && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return servesAny(pod, s) }):
		p.Notes, p.Fields = []string{"its pods have no port named " + s.Spec.Ports[0].TargetPort.String()}, []string{"spec.ports[0].targetPort"}
		p.Help = "make its targetPort match a port of the containers"
	default:
		return // Its endpoints are on their way.
	}
	a.add(p)
}

func servesAny(pod *corev1.Pod, s service) bool {
	return slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return targetPort(pod, port) != 0 })
}

// targetPort is the pod's port behind a Service's, or 0.
func targetPort(pod *corev1.Pod, port corev1.ServicePort) int32 {
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, declared := range c.Ports {
			if declared.Name != "" && declared.Name == port.TargetPort.StrVal {
				return declared.ContainerPort
			}
		}
	}
	return port.TargetPort.IntVal
}
