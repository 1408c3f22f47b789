package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/snapshot"
)

// childrenOf returns what an object controlled in the snapshot and still does.
func (m *Manager) childrenOf(owner key) []*unstructured.Unstructured {
	if m.children[owner.namespace] == nil {
		m.children[owner.namespace] = m.indexChildren(owner.namespace)
	}
	return slices.DeleteFunc(slices.Clone(m.children[owner.namespace][owner]), func(child *unstructured.Unstructured) bool {
		return m.API.Get(keyOf(child).kind, child.GetNamespace(), child.GetName()) == nil
	})
}

// claimedBy adds the orphans that a workload's selector takes over, such as those that a delete with --cascade=orphan leaves.
func (w *workload) claimedBy(selector *metav1.LabelSelector, kind schema.GroupKind) []*unstructured.Unstructured {
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	if w.check(err); err != nil {
		return nil
	}
	orphans := slices.DeleteFunc(w.childrenOf(key{namespace: w.key.namespace}), func(orphan *unstructured.Unstructured) bool {
		return !matcher.Matches(labels.Set(orphan.GetLabels()))
	})
	return slices.DeleteFunc(append(w.childrenOf(w.key), orphans...), func(child *unstructured.Unstructured) bool { return keyOf(child).kind != kind })
}

// indexChildren goes by name, since hand-written snapshots have no UIDs to match. Orphans have an owner without one.
func (m *Manager) indexChildren(namespace string) map[key][]*unstructured.Unstructured {
	index := map[key][]*unstructured.Unstructured{}
	for _, kind := range []schema.GroupKind{snapshot.Pod, replicaSetKind, jobKind, claimKind} {
		for _, child := range m.Snapshot.List(kind, namespace) {
			owner := key{namespace: namespace}
			if ref := metav1.GetControllerOfNoCopy(child); ref != nil {
				owner.kind, owner.name = schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), ref.Name
			}
			index[owner] = append(index[owner], child)
		}
	}
	return index
}

// livePods returns the pods that an owner counts, oldest first. Those already on their way out leave now.
func (m *Manager) livePods(children []*unstructured.Unstructured) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, child := range children {
		if keyOf(child).kind != snapshot.Pod {
			continue
		}
		switch p := typed[corev1.Pod](m, child); {
		case p.DeletionTimestamp != nil:
			m.Delete(snapshot.Pod, p.Namespace, p.Name)
		case !podutil.IsPodTerminal(p):
			pods = append(pods, p)
		}
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return pods
}

// adopt takes over a pod of the snapshot. One of the applied template is assumed to become ready,
// like a new one; one of an earlier template stays as it is.
func (s *podSet) adopt(existing *corev1.Pod) *pod {
	p := &pod{Pod: existing, set: s, state: ready, adopted: true}
	_, condition := podutil.GetPodCondition(&existing.Status, corev1.PodReady)
	switch {
	case existing.Spec.NodeName == "":
		p.state = waiting
		s.pending = append(s.pending, p)
	case s != s.current && condition != nil && condition.Status != corev1.ConditionTrue:
		p.state = unready
	}
	s.pods = append(s.pods, p)
	return p
}

// Delete removes an object and, as the garbage collector would, all that it controls.
func (m *Manager) Delete(kind schema.GroupKind, namespace, name string) {
	k := key{kind, namespace, name}
	m.forgetAll(k)
	object := m.API.Get(kind, namespace, name)
	if object == nil || m.claims.spared[k] {
		return
	}
	switch kind {
	case snapshot.Pod:
		pod := typed[corev1.Pod](m, object)
		m.Scheduler.Vacate(pod)
	case claimKind:
		m.claims.drop(k)
	case deploymentKind, replicaSetKind, replicationKind, statefulSetKind, daemonSetKind, jobKind, cronJobKind:
		for _, child := range m.childrenOf(k) {
			m.Delete(keyOf(child).kind, namespace, child.GetName())
		}
	default:
		m.deleteOperatedPods(k)
	}
	m.API.Delete(kind, namespace, name)
	m.openings++
}

// sameTemplate applies today's defaults to both, since an older API server may have stored one of them.
func sameTemplate(a, b *corev1.PodTemplateSpec, ignoredLabels ...string) bool {
	normal := func(template *corev1.PodTemplateSpec) *corev1.PodTemplate {
		holder := &corev1.PodTemplate{Template: *template.DeepCopy()}
		for _, label := range ignoredLabels {
			delete(holder.Template.Labels, label)
		}
		legacyscheme.Scheme.Default(holder)
		return holder
	}
	return equality.Semantic.DeepEqual(normal(a), normal(b))
}
