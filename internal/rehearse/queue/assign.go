package queue

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// demand is what a pod set asks of the resources that share a flavor.
type demand struct {
	PodSet
	index  int
	group  resourceGroup
	totals map[corev1.ResourceName]float64
}

// assignment is one try to give each demand a flavor. It is complete unless a demand is unmet.
type assignment struct {
	flavors [][]Flavor
	taken   amounts
	unmet   *demand
	// short is what each flavor that suits that demand lacks.
	short []cause.Shortfall
}

func (k *Kueue) assign(w Workload, q *resolvedQueue) (Decision, error) {
	demands, err := k.demands(w, q)
	if err != nil {
		return Decision{}, err
	}
	now, ever := q.try(w, demands, k.used), q.try(w, demands, idle)
	behindOthers := q.Spec.Strategy == "StrictFIFO" && q.Status.Pending > 0
	switch {
	case now.unmet == nil && !behindOthers:
		for of, amount := range k.reserved[q.Name] {
			now.taken[of] += amount
		}
		k.reserved[q.Name] = now.taken
		return Decision{Flavors: now.flavors}, nil
	case ever.unmet != nil && len(w.PodSets) > 1 && len(q.flavors) > len(q.Spec.Groups):
		return Decision{}, noModelOf("every way to spread several pod sets over the flavors")
	case ever.unmet != nil:
		return Decision{}, ever.refusal(q)
	}
	waits := cause.Cause{Rule: cause.QueueWaits, Effect: cause.Degrades, Related: q.ref(), Shortfalls: now.short, Transient: true}
	if behindOthers {
		waits = waits.With(cause.Note{Topic: cause.QueuedBehind, Amount: quantityOf("", float64(q.Status.Pending))})
	}
	return Decision{Cause: &waits, Flavors: ever.flavors}, nil
}

func (k *Kueue) demands(w Workload, q *resolvedQueue) (demands []demand, _ error) {
	for index, set := range w.PodSets {
		requests, err := k.requests(w.Object.GetNamespace(), set)
		if err != nil {
			return nil, err
		}
		requests[corev1.ResourcePods] = resource.MustParse("1")
		for _, group := range q.Spec.Groups {
			d := demand{PodSet: set, index: index, group: group, totals: map[corev1.ResourceName]float64{}}
			for name, quantity := range quotas.Mask(requests, group.Covered) {
				d.totals[name] = amountOf(name, quantity) * float64(set.Count)
				delete(requests, name)
			}
			if len(d.totals) > 0 {
				demands = append(demands, d)
			}
		}
		delete(requests, corev1.ResourcePods)
		if uncovered := slices.Sorted(maps.Keys(quotas.RemoveZeros(requests))); len(uncovered) > 0 {
			return nil, q.lacks(uncovered[0], set)
		}
	}
	return demands, nil
}

// lacks is no certain refusal for the resources that Kueue's configuration often excludes or renames. No API shows that.
func (q *resolvedQueue) lacks(name corev1.ResourceName, set PodSet) error {
	if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
		return unknown(cause.QueueMayIgnoreResource, q.ref(), string(name))
	}
	return never(cause.Cause{Rule: cause.QueueLacksResource, Related: q.ref(), Detail: string(name), Fields: set.fields(name)})
}

// requests follows Kueue, in which a LimitRange's default request goes before a container's own limit.
func (k *Kueue) requests(namespace string, set PodSet) (corev1.ResourceList, error) {
	pod := &corev1.Pod{Spec: *set.Template.Spec.DeepCopy()}
	var defaults corev1.ResourceList
	for _, limitRange := range apiserver.List[corev1.LimitRange](k.api, namespace) {
		for _, limit := range limitRange.Spec.Limits {
			if limit.Type == corev1.LimitTypeContainer {
				defaults = overlay(limit.Default, limit.DefaultRequest, defaults)
			}
		}
	}
	for _, c := range snapshot.Containers(&pod.Spec) {
		c.Resources.Requests = overlay(c.Resources.Limits, defaults, c.Resources.Requests)
		if within, above := quotas.LessThanOrEqual(c.Resources.Requests, c.Resources.Limits); !within {
			name := slices.Min(above)
			return nil, never(cause.Cause{Rule: cause.QueueDefaultAboveLimit, Container: c.Name, Detail: string(name), Fields: set.fields(name)})
		}
	}
	if name := pod.Spec.RuntimeClassName; name != nil {
		if class := apiserver.Get[nodev1.RuntimeClass](k.api, "", *name); class != nil && class.Overhead != nil {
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

// try gives each demand the first flavor that suits its pods and has room.
func (q *resolvedQueue) try(w Workload, demands []demand, used usage) assignment {
	a := assignment{flavors: make([][]Flavor, len(w.PodSets)), taken: amounts{}}
	for _, d := range demands {
		a.short = nil
		i := slices.IndexFunc(d.group.Flavors, func(f flavorQuotas) bool {
			return q.flavors[f.Name].suits(&d.Template.Spec) && a.fits(q, d, f.Name, used)
		})
		if i < 0 {
			a.unmet = &d
			return a
		}
		flavor := d.group.Flavors[i].Name
		a.flavors[d.index] = append(a.flavors[d.index], q.flavors[flavor])
		for name, total := range d.totals {
			a.taken[flavorResource{flavor, name}] += total
		}
	}
	a.short = nil
	return a
}

func (a *assignment) fits(q *resolvedQueue, d demand, flavor string, used usage) bool {
	before := len(a.short)
	for _, name := range slices.Sorted(maps.Keys(d.totals)) {
		of := flavorResource{flavor, name}
		if needed, room := a.taken[of]+d.totals[name], q.room(of, used); needed > max(room, 0) {
			a.short = append(a.short, cause.Shortfall{Holder: q.ref(), Flavor: flavor, Resource: name, Needed: quantityOf(name, needed), Free: quantityOf(name, room)})
		}
	}
	return len(a.short) == before
}

func (a *assignment) refusal(q *resolvedQueue) error {
	if len(a.short) == 0 {
		return never(cause.Cause{Rule: cause.QueueHasNoFlavor, Related: q.ref(), Fields: cause.Paths(a.unmet.TemplatePath, "spec.nodeSelector", "spec.tolerations")})
	}
	return never(cause.Cause{Rule: cause.QueueTooSmall, Related: q.ref(), Shortfalls: a.short, Fields: append(a.unmet.fields(a.short[0].Resource), a.unmet.CountPath)})
}

// fields are where the containers state a resource.
func (s PodSet) fields(name corev1.ResourceName) (fields []string) {
	for i, c := range s.Template.Spec.Containers {
		part := "limits"
		if _, requested := c.Resources.Requests[name]; requested {
			part = "requests"
		} else if _, limited := c.Resources.Limits[name]; !limited {
			continue
		}
		fields = append(fields, fmt.Sprintf("%s.spec.containers[%d].resources.%s[%s]", s.TemplatePath, i, part, name))
	}
	return fields
}
