package apiserver

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/networking"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/grant"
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
	r.refuseAll(terms.JudgeLabels(labelsOf(r.object), labelsOf(r.old)))
	switch kind := r.kind.gvk.GroupKind(); {
	case kind == snapshot.Pod:
		r.checkPodGrants(terms)
	case terms.JudgesJob(kind):
		r.refuseAll(terms.JudgeJob(r.asManifest(r.object), r.asManifest(r.old)))
		fallthrough
	case grant.Judges(kind):
		r.refuseAll(terms.Judge(r.asManifest(r.object), r.asManifest(r.old)))
	case grant.NamesHosts(kind):
		r.checkHosts(terms)
		r.checkIngressSource(terms)
	}
}

// HasMutatingPolicies is true of a version in which Berth's mutating admission policies are in force.
func (s *Server) HasMutatingPolicies() bool { return s.minor >= 36 }

// labelsOf takes nil for no object.
func labelsOf(object runtime.Object) map[string]string {
	if labelled, ok := object.(metav1.Object); ok {
		return labelled.GetLabels()
	}
	return nil
}

func (r *request) refuseAll(refusals []grant.Refusal) {
	for _, refusal := range refusals {
		if r.add(notGranted(refusal)); refusal.Code == grant.AcceleratorCode {
			r.ungranted = append(r.ungranted, corev1.ResourceName(grant.QuotaKey(grant.ClassResource(refusal.Name))))
		}
	}
}

func notGranted(refusal grant.Refusal) cause.Cause {
	rule := cause.NotGranted{Policy: refusal.Code, Instead: refusal.Instead, Command: refusal.Command}
	return cause.Cause{Rule: rule, Detail: refusal.Problem, Container: refusal.Container, Fields: refusal.Fields}
}

// asManifest is an object of the request's kind as a manifest, or nil for none.
func (r *request) asManifest(internal runtime.Object) *unstructured.Unstructured {
	if internal == nil {
		return nil
	}
	versioned, err := r.kind.toVersioned(internal.DeepCopyObject())
	utilruntime.Must(err) // It was converted the other way before.
	return ToUnstructured(versioned)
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
		c := notGranted(refusal)
		switch refusal.Code {
		case grant.AcceleratorCode:
			r.ungranted = append(r.ungranted, corev1.ResourceName(grant.QuotaKey(refusal.Name)))
		case grant.TolerationCode:
			r.blameRuntimeClass(&c, pod)
			r.blameResource(&c, pod)
		case grant.PriorityCode:
			if r.find(snapshot.PriorityClass, key{name: refusal.Name}) != nil {
				break
			}
			if r.Knows(snapshot.PriorityClass, "") {
				continue // That it does not exist is reported already.
			}
			c = c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.MayBeDefaultPriority}, Gap: r.snap.Unread(snapshot.PriorityClass)})
		}
		r.add(c)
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
func (r *request) blameRuntimeClass(c *cause.Cause, pod *corev1.Pod) {
	if pod.Spec.RuntimeClassName == nil {
		return
	}
	class := Get[nodev1.RuntimeClass](r.Server, "", *pod.Spec.RuntimeClassName)
	for i, toleration := range pod.Spec.Tolerations {
		if class != nil && class.Scheduling != nil && c.Fields[0] == fmt.Sprintf("spec.tolerations[%d]", i) &&
			slices.ContainsFunc(class.Scheduling.Tolerations, func(added corev1.Toleration) bool { return added.MatchToleration(&toleration) }) {
			c.Fields, c.Notes = []string{"spec.runtimeClassName"}, []cause.Note{{Topic: cause.TolerationAdded, Object: key{name: class.Name}.ref(snapshot.RuntimeClass)}}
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
	r.refuseAll(terms.JudgeHosts(r.asManifest(r.object), r.asManifest(r.old), own, others))
}

// narrowNetworkPolicy is grant.Narrow, which the cluster or Berth applies in an isolated namespace.
func (r *request) narrowNetworkPolicy() {
	policy, ok := r.object.(*networking.NetworkPolicy)
	terms, _ := r.terms()
	if !ok || !terms.Isolated {
		return
	}
	manifest := r.asManifest(policy)
	fields := grant.Narrow(manifest.Object)
	if len(fields) == 0 {
		return
	}
	narrowed, err := r.kind.toInternal(newEntry(manifest).typed())
	utilruntime.Must(err)
	policy.Spec.Ingress = narrowed.(*networking.NetworkPolicy).Spec.Ingress
	c := cause.Cause{Rule: cause.NetworkPolicyNarrowed, Effect: cause.Informs, Detail: terms.Workspace, Fields: fields}
	if !r.HasMutatingPolicies() {
		c.Notes = []cause.Note{{Topic: cause.NarrowedOnlyByBerth}}
	}
	r.add(c)
}
