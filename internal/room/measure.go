package room

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/rehearse/dra"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
)

// origin is the template of some pods, for a finding. It is not stored.
type origin struct {
	rehearse.Origin
	pod *corev1.Pod
}

// Measure turns a rehearsal in which a release ran into numbers. For a want that is to wait, it must be one on the emptied cluster.
func Measure(d rehearse.Demand, upgrade bool) Want {
	upgrade = upgrade || len(d.Leaving) > 0
	w := Want{Namespace: d.Namespace, Release: d.Release, Upgrade: upgrade, Quota: keysOf(d, upgrade), Accelerators: acceleratorsOf(d)}
	known := map[string]int{}
	for _, arrival := range d.Arrivals {
		if arrival.Queued {
			continue
		}
		pods := podsOf(arrival, phaseOf(d, arrival))
		key := textOf(pods) + textOf(arrival.Origin)
		if _, listed := known[key]; !listed {
			known[key], w.Pods = len(w.Pods), append(w.Pods, pods)
		}
		w.Pods[known[key]].Count++
	}
	w.Leaving, w.Staying = revisionsOf(d.Leaving), revisionsOf(d.Staying)
	return w
}

func revisionsOf(pods []*corev1.Pod) (revisions []Revision) {
	for _, pod := range pods {
		revision := held.RevisionOf(pod)
		i := slices.IndexFunc(revisions, func(r Revision) bool { return r.Kind == revision.Kind && r.Name == revision.Name })
		if i < 0 {
			i, revisions = len(revisions), append(revisions, Revision{Kind: revision.Kind, Name: revision.Name})
		}
		revisions[i].Pods++
	}
	return revisions
}

// textOf is the same for like values. The plain types of this package always encode.
func textOf(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func phaseOf(d rehearse.Demand, a controllers.Arrival) Phase {
	switch {
	case !a.Passes:
		return Lasting
	case !a.Hook:
		return Job
	case a.At < d.ObjectsAt:
		return Before
	}
	return After
}

func gangOf(a controllers.Arrival) string {
	if !a.Passes || a.Hook || a.TakesTurns {
		return ""
	}
	return a.Origin.Workload.Kind.Kind + "/" + a.Origin.Workload.Name
}

func podsOf(a controllers.Arrival, phase Phase) Pods {
	pods := Pods{
		Phase: phase, Gang: gangOf(a), Size: sizeOf(a.Bound), PerNode: a.PerNode, Elastic: a.Elastic, origin: origin{a.Origin, a.Pod},
		Priority: helpers.PodPriority(a.Pod), NeverPreempts: ptr.Deref(a.Pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever,
	}
	for _, old := range a.Beside {
		if name := held.RevisionOf(old).Name; !slices.Contains(pods.Beside, name) {
			pods.Beside = append(pods.Beside, name)
		}
	}
	return pods
}

func sizeOf(b scheduler.Bound) Size {
	size := Size{Placement: scheduler.PlacementOf(b), Requests: scheduler.RequestsOf(b.Pod), Shares: gpu.AskOf(b.Pod), Apart: keepsApart(b.Pod)}
	if size.Shares != nil && b.Pod.Spec.SchedulerName == gpu.SchedulerName {
		maps.DeleteFunc(size.Requests, func(name corev1.ResourceName, _ int64) bool { return gpu.Manages(name) })
	}
	for _, claim := range b.ResourceClaims {
		// The claim that the scheduler makes for extended resources is among the requests.
		if claim.Annotations[resourceapi.ExtendedResourceClaimAnnotation] == "" {
			size.Devices = append(size.Devices, devicesOf(claim)...)
		}
	}
	return size
}

func keepsApart(pod *corev1.Pod) bool {
	anti := cmp.Or(cmp.Or(pod.Spec.Affinity, &corev1.Affinity{}).PodAntiAffinity, &corev1.PodAntiAffinity{})
	return slices.ContainsFunc(anti.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		inOwnNamespace := len(term.Namespaces) == 0 && term.NamespaceSelector == nil || slices.Contains(term.Namespaces, pod.Namespace)
		return err == nil && term.TopologyKey == corev1.LabelHostname && inOwnNamespace && selector.Matches(labels.Set(pod.Labels))
	})
}

// devicesOf takes a request for all devices as one for a single device, since nodes differ.
func devicesOf(claim *resourceapi.ResourceClaim) (requests [][]Devices) {
	consumes := map[string]map[string]int64{}
	for _, result := range dra.Held(claim) {
		consumes[result.Request] = map[string]int64{}
		for name, amount := range result.ConsumedCapacity {
			consumes[result.Request][string(name)] = amount.Value()
		}
	}
	last := ""
	for _, request := range dra.Requests(claim) {
		if request.AdminAccess {
			continue
		}
		if name, _, _ := strings.Cut(request.Name, "/"); name != last {
			last, requests = name, append(requests, nil)
		}
		devices := Devices{Class: request.Class, Count: max(1, request.Count), Consumes: consumes[request.Name]}
		for _, selector := range request.Selectors {
			if selector.CEL != nil {
				devices.Selectors = append(devices.Selectors, selector.CEL.Expression)
			}
		}
		requests[len(requests)-1] = append(requests[len(requests)-1], devices)
	}
	return requests
}

// acceleratorsOf leaves out hooks, unless only they hold any.
func acceleratorsOf(d rehearse.Demand) map[string]float64 {
	if d.Snapshot == nil {
		return nil
	}
	inventory, byHook := accelerator.Read(d.Snapshot), map[bool]map[string]float64{}
	for _, a := range d.Arrivals {
		for _, holder := range inventory.HoldersAmong([]*corev1.Pod{a.Pod}, reservedFor(a.Pod, a.ResourceClaims)) {
			for _, amount := range holder.Amounts {
				if byHook[a.Hook] == nil {
					byHook[a.Hook] = map[string]float64{}
				}
				byHook[a.Hook][string(amount.Resource)] += amount.Cards
			}
		}
	}
	if byHook[false] != nil {
		return byHook[false]
	}
	return byHook[true]
}

// reservedFor ties claims to their pod, or the one that stands for its extended resources would count beside those.
func reservedFor(pod *corev1.Pod, claims []*resourceapi.ResourceClaim) (reserved []*resourceapi.ResourceClaim) {
	for _, claim := range claims {
		claim = new(*claim)
		claim.Status.ReservedFor = []resourceapi.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}}
		reserved = append(reserved, claim)
	}
	return reserved
}
