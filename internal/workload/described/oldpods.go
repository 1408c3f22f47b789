package described

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// podMakers are the workloads of Kubernetes' own through which an operator may make its pods.
var podMakers = []schema.GroupKind{
	{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "ReplicaSet"}, {Group: "batch", Kind: "Job"},
}

// oldPods are the pods that an object has before an upgrade.
type oldPods struct {
	pods []*corev1.Pod
	// mayBeOthers says that some pods of the namespace are those of a custom resource that this object may have made.
	mayBeOthers bool
}

func (d *Description) oldPodsOf(w *workload.Workload) oldPods {
	if w.Before == nil {
		return oldPods{}
	}
	own, mayBeOthers := d.sortPods(w.Ref, w.List)
	return oldPods{w.AdoptablePods(own), mayBeOthers}
}

// ownPods is Kind.OwnPods.
func (d *Description) ownPods(owner cause.Ref, list func(schema.GroupKind) []*unstructured.Unstructured) []*unstructured.Unstructured {
	own, _ := d.sortPods(owner, list)
	return own
}

// sortPods goes by the label only where a pod's controllers lead out of sight, since others may use that label too.
func (d *Description) sortPods(owner cause.Ref, list func(schema.GroupKind) []*unstructured.Unstructured) (own []*unstructured.Unstructured, mayBeOthers bool) {
	controllers := map[cause.Ref]cause.Ref{}
	for _, kind := range podMakers {
		for _, maker := range list(kind) {
			controllers[cause.RefTo(maker)] = cause.ControllerOf(maker)
		}
	}
	for _, pod := range list(workload.PodKind) {
		top, orphaned := topOf(pod, controllers)
		unseen := !orphaned && top.Kind != owner.Kind
		if top == owner || unseen && d.PodLabel != "" && pod.GetLabels()[d.PodLabel] == owner.Name {
			own = append(own, pod)
		} else if unseen && d.PodLabel == "" && strings.Contains(top.Kind.Group, ".") {
			mayBeOthers = true
		}
	}
	return own, mayBeOthers
}

// topOf follows a pod's controllers as far as they are known. Orphaned says that they end at a workload that nothing controls.
func topOf(pod *unstructured.Unstructured, controllers map[cause.Ref]cause.Ref) (top cause.Ref, orphaned bool) {
	top = cause.ControllerOf(pod)
	// The bound makes a loop of owners harmless.
	for range len(podMakers) {
		next, known := controllers[top]
		if !known || next.Name == "" {
			return top, known
		}
		top = next
	}
	return top, false
}

func (old oldPods) delete(w *workload.Workload) {
	for _, pod := range old.pods {
		w.Delete(workload.PodKind, pod.Name)
	}
}

func (old oldPods) commonLabels() map[string]string {
	common := map[string]string{}
	for i, pod := range old.pods {
		if i == 0 {
			maps.Copy(common, pod.Labels)
		}
		maps.DeleteFunc(common, func(key, value string) bool { return pod.Labels[key] != value })
	}
	return common
}

// takeOver keeps the old pods of the sets whose template stays, and frees what the others hold. A description does
// not say in which order pods are replaced, and none needs less room than that in which all the old ones go first.
func (p *play) takeOver(sets []statedSet) {
	if len(p.old.pods) == 0 {
		return
	}
	before, _ := p.read(p.w.Before)
	rest, short, replacing := slices.Clone(p.old.pods), false, (*workload.Replicas)(nil)
	for i, set := range p.w.Sets {
		switch was := slices.IndexFunc(before, func(old statedSet) bool { return old.TemplatePath == set.TemplatePath }); {
		case was < 0:
		case equality.Semantic.DeepEqual(before[was].template, sets[i].template):
			rest = adoptAlike(set, sets[i].template, rest)
		default:
			replacing = set
		}
		short = short || len(set.Current.Pods) < set.Count
	}
	if p.Verified && short && len(rest) > 0 {
		p.w.AddGap(p.w.Gap(cause.Rollout, cause.RolloutNotDescribed, ""))
	}
	switch {
	case replacing != nil && len(rest) > 0:
		p.replace(replacing, rest)
	case short || p.isSuspended(p.w.Object) || !equality.Semantic.DeepEqual(p.w.Before.Object["spec"], p.w.Object.Object["spec"]):
		oldPods{pods: rest}.delete(p.w)
	}
}

// replace removes pods as those of an earlier template, so that the report tells of the restart.
func (p *play) replace(set *workload.Replicas, pods []*corev1.Pod) {
	earlier := set.NewRevision(set.Current.Template, set.Current.Owner, nil)
	for _, pod := range pods {
		earlier.Adopt(pod).Delete()
	}
}

// adoptAlike gives a set the pods that ask for what its template states, and returns the others.
func adoptAlike(set *workload.Replicas, template *corev1.PodTemplateSpec, pods []*corev1.Pod) []*corev1.Pod {
	statesAmounts := slices.ContainsFunc(template.Spec.Containers, func(c corev1.Container) bool { return len(c.Resources.Requests)+len(c.Resources.Limits) > 0 })
	if !statesAmounts && len(set.Sets) > 1 {
		return pods // It could not tell its own from the larger ones of another set.
	}
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		lacks := func(stated corev1.Container) bool {
			return !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
				return includes(c.Resources.Requests, stated.Resources.Requests) && includes(c.Resources.Limits, stated.Resources.Limits)
			})
		}
		return len(set.Current.Pods) < set.Count && !slices.ContainsFunc(template.Spec.Containers, lacks) && set.Current.Adopt(pod) != nil
	})
}

func includes(all, some corev1.ResourceList) bool {
	for name, amount := range some {
		if !amount.Equal(all[name]) {
			return false
		}
	}
	return true
}
