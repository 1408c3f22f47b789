package apiserver

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/networking"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// terms are those of the request's namespace. A tenant can read them, though not the policies that enforce them.
func (r *request) terms() (grant.Terms, bool) {
	if namespace := Get[corev1.Namespace](r.Server, "", r.at.namespace); namespace != nil {
		return grant.Of(namespace)
	}
	return grant.Terms{}, false
}

// checkGrants stands in for Berth's own admission policies.
func (r *request) checkGrants() {
	terms, governed := r.terms()
	if !governed {
		return
	}
	switch kind := r.kind.gvk.GroupKind(); {
	case kind == snapshot.Pod:
		r.checkPodGrants(terms)
	case grant.Judges(kind):
		r.refuseAll(terms.Judge(r.plain(r.object), r.plain(r.old)))
		r.checkAdminAccess()
	case grant.NamesHosts(kind):
		r.checkHosts(terms)
		r.checkIngressSource(terms)
	}
}

func (r *request) refuseAll(refusals []grant.Refusal) {
	for _, refusal := range refusals {
		if r.add(refusal.Finding(r.subject)); refusal.Code == grant.AcceleratorCode {
			r.ungranted = append(r.ungranted, corev1.ResourceName(grant.QuotaKey(grant.ClassResource(refusal.What))))
		}
	}
}

// plain is an object of the request's kind as a manifest, or nil for none.
func (r *request) plain(internal runtime.Object) *unstructured.Unstructured {
	if internal == nil {
		return nil
	}
	versioned, err := r.kind.toVersioned(internal.DeepCopyObject())
	utilruntime.Must(err) // It was converted the other way before.
	return toUnstructured(versioned)
}

func (r *request) checkPodGrants(terms grant.Terms) {
	var defaults []string
	for _, class := range List[schedulingv1.PriorityClass](r.Server, "") {
		if class.GlobalDefault {
			defaults = append(defaults, class.Name)
		}
	}
	pod := versionedPod(r.object)
	for _, refusal := range terms.JudgePod(pod, versionedPod(r.old), defaults) {
		f := refusal.Finding(r.subject)
		switch refusal.Code {
		case grant.AcceleratorCode:
			r.ungranted = append(r.ungranted, corev1.ResourceName(grant.QuotaKey(refusal.What)))
		case grant.TolerationCode:
			r.blameRuntimeClass(&f, pod)
		case grant.PriorityCode:
			if r.find(snapshot.PriorityClass, key{name: refusal.What}) != nil {
				break
			}
			if r.Knows(snapshot.PriorityClass, "") {
				continue // That it does not exist is reported already.
			}
			f.Severity, f.Notes = report.Warning, []string{"it needs no grant if it is the cluster's default, which the snapshot does not show"}
		}
		r.add(f)
	}
}

func versionedPod(internal runtime.Object) *corev1.Pod {
	pod, ok := internal.(*core.Pod)
	if !ok {
		return nil
	}
	var versioned corev1.Pod
	utilruntime.Must(scheme.Convert(pod, &versioned, nil))
	return &versioned
}

// blameRuntimeClass points at the class, if a toleration comes from there and not from the chart.
func (r *request) blameRuntimeClass(f *report.Finding, pod *corev1.Pod) {
	if pod.Spec.RuntimeClassName == nil {
		return
	}
	class := Get[nodev1.RuntimeClass](r.Server, "", *pod.Spec.RuntimeClassName)
	for i, toleration := range pod.Spec.Tolerations {
		if class != nil && class.Scheduling != nil && f.Fields[0] == fmt.Sprintf("spec.tolerations[%d]", i) &&
			slices.ContainsFunc(class.Scheduling.Tolerations, func(added corev1.Toleration) bool { return added.MatchToleration(&toleration) }) {
			f.Fields, f.Notes = []string{"spec.runtimeClassName"}, []string{fmt.Sprintf("RuntimeClass %s adds the toleration", class.Name)}
		}
	}
}

func (r *request) checkHosts(terms grant.Terms) {
	var own, others []string
	for _, namespace := range r.findAll(snapshot.Namespace, "") {
		if held := grant.Held(namespace.meta()); namespace.key.name == r.at.namespace {
			own = held
		} else {
			others = append(others, held...)
		}
	}
	r.refuseAll(terms.JudgeHosts(r.plain(r.object), r.plain(r.old), own, others))
}

// narrowNetworkPolicy is grant.Narrow, which the cluster or Berth applies in an isolated namespace.
func (r *request) narrowNetworkPolicy() {
	policy, ok := r.object.(*networking.NetworkPolicy)
	terms, _ := r.terms()
	if !ok || !terms.Isolated {
		return
	}
	manifest := r.plain(policy)
	fields := grant.Narrow(manifest.Object)
	if len(fields) == 0 {
		return
	}
	narrowed, err := r.kind.toInternal(newEntry(manifest).typed())
	utilruntime.Must(err)
	policy.Spec.Ingress = narrowed.(*networking.NetworkPolicy).Spec.Ingress
	f := report.Finding{
		Code: "security/network-narrowed", Severity: report.Note, Fields: fields,
		Message: fmt.Sprintf("%s is narrowed so that it admits no other workspace, because workspace %s is isolated", r.subject, terms.Workspace),
		Help:    fmt.Sprintf("if others need access, have an admin run `berth workspace grant %s --allow-from WORKSPACE`", terms.Workspace),
	}
	if r.minor < 36 {
		f.Notes = []string{"before Kubernetes 1.36 only a deployment through Berth is narrowed, and the cluster refuses the policy from anyone else"}
	}
	r.add(f)
}
