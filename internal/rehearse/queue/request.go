package queue

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// request is a workload in the terms of its ClusterQueue.
type request struct {
	*Workload
	queue    *node
	priority int64
	demands  []demand
}

// demand is what a pod set asks of the resources that share a flavor.
type demand struct {
	set  int
	each map[corev1.ResourceName]float64
	// flavors are those that suit its pods, in the queue's order.
	flavors []string
}

// understoodMarks are the labels and annotations, after Prefix, that the model follows or that Kueue itself writes.
var understoodMarks = sets.New(strings.Fields(`
	queue-name priority-class max-exec-time-seconds job-min-parallelism job-completions-equal-parallelism safe-to-forcefully-delete
	managed podset cluster-queue-name local-queue-name workload role-hash stopping pod-suspending-parent pod-group-serving pod-index-offset`)...)

// topologyMark begins the annotations of topology-aware scheduling, which leave the count of quota as it is.
const topologyMark = Prefix + "podset-"

func (w *Workload) marks() []string {
	all := []map[string]string{w.owner.GetLabels(), w.owner.GetAnnotations()}
	for _, set := range w.PodSets {
		all = append(all, set.Template.Labels, set.Template.Annotations)
	}
	marks := sets.New[string]()
	for _, some := range all {
		for key := range some {
			if name, isKueues := strings.CutPrefix(key, Prefix); isKueues && !understoodMarks.Has(name) {
				marks.Insert(key)
			}
		}
	}
	return sets.List(marks)
}

func (c *catalog) prepare(w *Workload) (r *request, err error) {
	if w.prepared != nil {
		return w.prepared, nil
	}
	for _, mark := range w.marks() {
		if !strings.HasPrefix(mark, topologyMark) {
			return nil, noModelOf(mark)
		}
	}
	if len(w.PodSets) > maxPodSets {
		return nil, never(cause.Cause{Rule: cause.QueueTooManyPodSets, Detail: fmt.Sprint(maxPodSets), Fields: []string{w.PodSets[maxPodSets].TemplatePath}})
	}
	r = &request{Workload: w}
	if r.priority, err = c.priority(w); err != nil {
		return nil, err
	}
	if r.queue, err = c.resolve(w); err != nil {
		return nil, err
	}
	for i := range w.PodSets {
		if err := c.addDemands(r, i); err != nil {
			return nil, err
		}
	}
	w.prepared = r
	return r, nil
}

// priority passes over a PriorityClass that is missing, since the API server refuses the pods for that.
func (c *catalog) priority(w *Workload) (int64, error) {
	if w.class.name != "" {
		class, err := get[struct {
			Value int64 `json:"value"`
		}](c.api, snapshot.WorkloadPriorityClass, "", w.class.name, w.class.path)
		if err != nil {
			return 0, err
		}
		return class.Value, nil
	}
	name := ""
	for _, set := range slices.Backward(w.PodSets) {
		if stated := set.Template.Spec.PriorityClassName; stated != "" {
			name = stated
		}
	}
	for _, class := range apiserver.List[schedulingv1.PriorityClass](c.api, "") {
		if class.Name == name || name == "" && class.GlobalDefault {
			return int64(class.Value), nil
		}
	}
	return 0, nil
}

func (c *catalog) addDemands(r *request, index int) error {
	set := r.PodSets[index]
	requests, err := c.requests(r.Owner, set)
	if err != nil {
		return err
	}
	requests[corev1.ResourcePods] = resource.MustParse("1")
	for _, group := range r.queue.Spec.Groups {
		d := demand{set: index, each: amountsOf(requests, group.Covered)}
		maps.DeleteFunc(requests, func(name corev1.ResourceName, _ resource.Quantity) bool { return slices.Contains(group.Covered, name) })
		var ruledOut []cause.Note
		for _, flavor := range group.Flavors {
			if c.flavors[flavor.Name].suits(&set.Template.Spec) {
				d.flavors = append(d.flavors, flavor.Name)
			} else {
				ref := cause.Ref{Kind: snapshot.ResourceFlavor, Name: flavor.Name}
				ruledOut = append(ruledOut, cause.Note{Topic: cause.FlavorRuledOut, Object: ref, Detail: c.flavors[flavor.Name].marks()})
			}
		}
		switch {
		case len(d.each) == 0:
		case len(d.flavors) == 0:
			return never(cause.Cause{Rule: cause.QueueHasNoFlavor, Related: r.queue.ref(), Fields: cause.Paths(set.TemplatePath, "spec.nodeSelector", "spec.tolerations"), Notes: ruledOut})
		default:
			r.demands = append(r.demands, d)
		}
	}
	delete(requests, corev1.ResourcePods)
	if uncovered := slices.Sorted(maps.Keys(quotas.RemoveZeros(requests))); len(uncovered) > 0 && set.Count > 0 {
		return c.lacks(r.queue, uncovered[0], set)
	}
	return nil
}

// lacks goes by Kueue's default settings, unless a pod that the queue has admitted shows that they were changed. No API tells them.
func (c *catalog) lacks(q *node, name corev1.ResourceName, set PodSet) error {
	for _, info := range c.api.Snapshot().Nodes() {
		for _, held := range info.Pods {
			if pod := held.GetPod(); pod.Labels[Prefix+"cluster-queue-name"] == q.Name && name != corev1.ResourceCPU && name != corev1.ResourceMemory {
				if _, asks := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})[name]; asks {
					return unknown(cause.QueueMayIgnoreResource, q.ref(), string(name))
				}
			}
		}
	}
	return never(cause.Cause{Rule: cause.QueueLacksResource, Related: q.ref(), Detail: string(name), Fields: set.fields(name)})
}

// requests follows Kueue, in which a LimitRange's default request goes before a container's own limit.
func (c *catalog) requests(owner cause.Ref, set PodSet) (corev1.ResourceList, error) {
	pod := &corev1.Pod{Spec: *set.Template.Spec.DeepCopy()}
	var defaults corev1.ResourceList
	for _, limitRange := range apiserver.List[corev1.LimitRange](c.api, owner.Namespace) {
		for _, limit := range limitRange.Spec.Limits {
			if limit.Type == corev1.LimitTypeContainer {
				defaults = overlay(limit.Default, limit.DefaultRequest, defaults)
			}
		}
	}
	for _, container := range snapshot.Containers(&pod.Spec) {
		if err := c.stateRequests(owner, set, container, defaults); err != nil {
			return nil, err
		}
		stated := &container.Resources
		added := quotas.Mask(defaults, quotas.Difference(quotas.ResourceNames(defaults), quotas.ResourceNames(stated.Requests)))
		if within, above := quotas.LessThanOrEqual(added, stated.Limits); !within {
			name := slices.Min(above)
			return nil, never(cause.Cause{Rule: cause.QueueDefaultAboveLimit, Container: container.Name, Detail: string(name), Fields: set.fields(name)})
		}
		stated.Requests = overlay(stated.Limits, added, stated.Requests)
	}
	if own := pod.Spec.Resources; own != nil {
		own.Requests = overlay(own.Limits, own.Requests)
	}
	if name := pod.Spec.RuntimeClassName; name != nil {
		if class := apiserver.Get[nodev1.RuntimeClass](c.api, "", *name); class != nil && class.Overhead != nil {
			pod.Spec.Overhead = class.Overhead.PodFixed
		}
	}
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}), nil
}

func overlay(lists ...corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	for _, list := range lists {
		maps.Copy(merged, list)
	}
	return merged
}
