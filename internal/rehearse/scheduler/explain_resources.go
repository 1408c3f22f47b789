package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

func (e *explanation) explainResources(f *report.Finding) {
	f.Code = "schedule/resources"
	short := e.addAmounts(f)
	var names, lower, grant []string
	for _, s := range short {
		names = append(names, string(s.name))
		grant = append(grant, fmt.Sprintf("%s of %s", s.show(s.each), s.name))
		if s.fitting > 0 && s.name != corev1.ResourcePods {
			lower = append(lower, fmt.Sprintf("%s of %s", s.show(s.fitting), s.name))
		}
	}
	f.Message = fmt.Sprintf("no node has enough %s free for %s", strings.Join(names, " and "), e.Subject)
	f.Help = fmt.Sprintf("ask an admin for room for %s with %s each", report.Count(e.Missing, "more pod"), strings.Join(grant, " and "))
	if len(short) == 1 && short[0].name == corev1.ResourcePods {
		f.Message = fmt.Sprintf("every node that %s could use runs as many pods as it allows", e.Subject)
		f.Help = "run fewer replicas, or ask an admin for room for " + report.Count(e.Missing, "more pod")
	}
	if len(lower) == len(short) {
		f.Help = fmt.Sprintf("request at most %s for each pod, or %s", strings.Join(lower, " and "), f.Help)
	}
}

// scarcity is one resource that a pod lacks. CPU is counted in thousandths.
type scarcity struct {
	name corev1.ResourceName
	// each is one pod's request, and fitting the largest with which all the workload's pods would fit.
	each, fitting int64
}

func needsOf(pod *corev1.Pod) []scarcity {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	requests[corev1.ResourcePods] = resource.MustParse("1")
	var needs []scarcity
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		needs = append(needs, scarcity{name: name, each: amount(framework.NewResource(requests), name)})
	}
	return needs
}

// Room is an upper bound on how many more such pods the nodes can take without evicting any.
func (s *Scheduler) Room(pod *corev1.Pod) (pods int64) {
	needs := needsOf(pod)
	for _, node := range s.nodes.all {
		fit := free(node, corev1.ResourcePods)
		for _, need := range needs {
			if need.each > 0 && !need.leftToHAMi(node) {
				fit = min(fit, free(node, need.name)/need.each)
			}
		}
		pods += fit
	}
	return pods
}

// addAmounts describes the node that comes closest to fitting, and what each resource that it lacks would have to be.
func (e *explanation) addAmounts(f *report.Finding) []scarcity {
	needs := needsOf(e.Pod)
	node := slices.MaxFunc(e.refused[byResources], func(a, b fwk.NodeInfo) int { return cmp.Compare(closeness(a, needs), closeness(b, needs)) })
	short := slices.DeleteFunc(needs, func(s scarcity) bool { return !s.lacks(node) })
	pods := int64(len(e.Placed) + e.Missing)
	for i := range short {
		s := &short[i]
		f.Notes = append(f.Notes, e.describe(*s, node))
		if s.name == corev1.ResourcePods {
			continue
		}
		s.fitting = e.largestFitting(*s)
		f.Fields = append(f.Fields, resourceFields(e.Pod, s.name)...)
		f.Container = cmp.Or(f.Container, largestAsker(e.Pod, s.name))
		f.Shortfalls = append(f.Shortfalls, report.Shortfall{Holder: "node " + node.Node().Name, Resource: string(s.name), Needed: s.times(s.each, pods), Free: s.times(s.fitting, pods)})
	}
	return short
}

func (s scarcity) lacks(node fwk.NodeInfo) bool {
	return s.each > free(node, s.name) && !s.leftToHAMi(node)
}

func (s scarcity) leftToHAMi(node fwk.NodeInfo) bool {
	return strings.HasPrefix(string(s.name), string(gpu.Count)) && gpu.Shared(node.Node())
}

// closeness is 0 for a node that fits, and falls by up to 1 for each resource that it lacks.
func closeness(node fwk.NodeInfo, needs []scarcity) (score float64) {
	for _, s := range needs {
		if s.lacks(node) {
			score += float64(free(node, s.name))/float64(s.each) - 1
		}
	}
	return score
}

func (e *explanation) describe(s scarcity, node fwk.NodeInfo) string {
	has := amount(node.GetAllocatable(), s.name)
	if has == 0 {
		return fmt.Sprintf("a pod requests %s of %s; the closest node, %s, offers none", s.show(s.each), s.name, node.Node().Name)
	}
	var outside int64
	for _, other := range node.GetPods() {
		if other.GetPod().Namespace != e.Pod.Namespace {
			outside += requested(other, s.name)
		}
	}
	return fmt.Sprintf("a pod requests %s of %s; the closest node, %s, has %s of %s free, and pods outside this workspace hold %s there",
		s.show(s.each), s.name, node.Node().Name, s.show(free(node, s.name)), s.show(has), s.show(outside))
}

// largestFitting shares out what the crowded nodes have free, and what the workload's own pods hold on them.
func (e *explanation) largestFitting(s scarcity) int64 {
	own := map[string]int64{}
	for _, pod := range e.Placed {
		own[pod.Spec.NodeName]++
	}
	pods := int64(e.Missing)
	var rooms []int64
	for _, node := range e.refused[byResources] {
		pods += own[node.Node().Name]
		rooms = append(rooms, free(node, s.name)+own[node.Node().Name]*s.each)
	}
	step := s.step()
	return step * int64(sort.Search(int(min(s.each, slices.Max(rooms))/step), func(n int) bool {
		fit := int64(0)
		for _, room := range rooms {
			if fit += room / (int64(n+1) * step); fit >= pods {
				return false
			}
		}
		return true
	}))
}

func (s scarcity) inBytes() bool {
	return s.name == corev1.ResourceMemory || s.name == corev1.ResourceEphemeralStorage || strings.HasPrefix(string(s.name), corev1.ResourceHugePagesPrefix)
}

func (s scarcity) step() int64 {
	if s.inBytes() {
		return 1 << 20
	}
	return 1
}

func (s scarcity) show(n int64) string { return s.times(n, 1) }

func (s scarcity) times(n, factor int64) string {
	q := resource.NewQuantity(n, resource.DecimalExponent)
	switch {
	case s.name == corev1.ResourceCPU:
		q = resource.NewMilliQuantity(n, resource.DecimalSI)
	case s.inBytes() && n%1024 == 0:
		q.Format = resource.BinarySI
	case s.inBytes():
		q.Format = resource.DecimalSI
	default:
		q.Mul(factor)
		return q.AsDec().String()
	}
	q.Mul(factor)
	return q.String()
}

func free(node fwk.NodeInfo, name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return int64(max(0, node.GetAllocatable().GetAllowedPodNumber()-len(node.GetPods())))
	}
	return max(0, amount(node.GetAllocatable(), name)-amount(node.GetRequested(), name))
}

func requested(pod fwk.PodInfo, name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return 1
	}
	return amount(pod.CalculateResource().Resource, name)
}

func amount(r fwk.Resource, name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return r.GetMilliCPU()
	case corev1.ResourceMemory:
		return r.GetMemory()
	case corev1.ResourceEphemeralStorage:
		return r.GetEphemeralStorage()
	case corev1.ResourcePods:
		return int64(r.GetAllowedPodNumber())
	}
	return r.GetScalarResources()[name]
}

// resourceFields names the limit too where it equals the request, which may then be only its copy.
func resourceFields(pod *corev1.Pod, name corev1.ResourceName) []string {
	var fields []string
	add := func(path string, r corev1.ResourceRequirements) {
		request, asked := r.Requests[name]
		if asked {
			fields = append(fields, fmt.Sprintf("%s.resources.requests[%s]", path, name))
		}
		if limit, limited := r.Limits[name]; limited && limit.Equal(request) {
			fields = append(fields, fmt.Sprintf("%s.resources.limits[%s]", path, name))
		}
	}
	if pod.Spec.Resources != nil {
		add("spec", *pod.Spec.Resources)
	}
	for path, c := range snapshot.Containers(&pod.Spec) {
		add(path, c.Resources)
	}
	return fields
}

func largestAsker(pod *corev1.Pod, name corev1.ResourceName) (container string) {
	var largest resource.Quantity
	for _, c := range snapshot.Containers(&pod.Spec) {
		if request := c.Resources.Requests[name]; request.Cmp(largest) > 0 {
			container, largest = c.Name, request
		}
	}
	return container
}
