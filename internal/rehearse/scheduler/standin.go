package scheduler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

// elsewhere is the namespace of the stand-ins for other namespaces' pods. No real one has such a name.
const elsewhere = "in flight"

// Seating puts stand-ins for held pods on a scheduler's nodes. It goes by arithmetic and runs no plugin, so it knows
// nothing of the rules that pods have for one another.
type Seating struct {
	*Scheduler
	// Unseated are the pods that found no room.
	Unseated []held.Pods

	namespace string
	made      int
	pools     map[string]*pool
	patterns  map[string]*framework.PodInfo
	devices   deviceStock
}

// pool is the nodes that suit one placement.
type pool struct {
	placement
	suitable []int
	// full counts, for each size of pod, the nodes at the front that have refused it.
	full map[string]int
}

// Seat begins a seating on s, which it changes. A release in the namespace is to be rehearsed beside it. If s prefers
// the fullest nodes, pods are packed. Otherwise each stays where its own rehearsal put it, if there is still room.
func (s *Scheduler) Seat(namespace string) *Seating {
	return &Seating{Scheduler: s, namespace: namespace, pools: map[string]*pool{}, patterns: map[string]*framework.PodInfo{}, devices: deviceStock{s: s}}
}

// Force puts pods on their own nodes, room or not, and returns the stand-ins.
func (s *Seating) Force(groups ...held.Pods) (standIns []*corev1.Pod) {
	for _, group := range groups {
		for i, found := s.nodes.index(group.Node); found && group.Count > 0; group.Count-- {
			standIns = append(standIns, s.put(group, i, true))
		}
	}
	return standIns
}

// Add seats pods, and returns their stand-ins by the index of their group.
func (s *Seating) Add(groups []held.Pods) [][]*corev1.Pod {
	standIns, order := make([][]*corev1.Pod, len(groups)), []int{}
	for g, group := range groups {
		if i, found := s.nodes.index(group.Node); found && s.strategy != MostAllocated {
			standIns[g] = s.fill(group, i, group.Count)
		}
		if len(standIns[g]) < group.Count {
			order = append(order, g)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return s.compareDifficulty(groups[a], groups[b]) })
	for _, g := range order {
		group, pool, size := groups[g], s.poolOf(groups[g]), fmt.Sprint(groups[g].Each)
		for group.Count -= len(standIns[g]); group.Count > 0 && pool.full[size] < len(pool.suitable); {
			seated := s.fill(group, pool.suitable[pool.full[size]], group.Count)
			if standIns[g], group.Count = append(standIns[g], seated...), group.Count-len(seated); group.Count > 0 {
				pool.full[size]++
			}
		}
		if group.Count > 0 {
			s.Unseated = append(s.Unseated, group)
		}
	}
	return standIns
}

// compareDifficulty puts first the pods with the fewest nodes, and then the largest.
func (s *Seating) compareDifficulty(a, b held.Pods) int {
	size := func(p held.Pods) []int64 {
		return []int64{int64(len(p.Each)), p.Each[gpu.Count], p.Each[cardMemory], p.Each[corev1.ResourceCPU] + p.Each[corev1.ResourceMemory]>>22}
	}
	return cmp.Or(len(s.poolOf(a).suitable)-len(s.poolOf(b).suitable), slices.Compare(size(b), size(a)))
}

func (s *Seating) poolOf(group held.Pods) *pool {
	if known := s.pools[group.Placement]; known != nil {
		return known
	}
	p := &pool{placement: readPlacement(group.Placement), full: map[string]int{}}
	if s.pools[group.Placement] = p; p.NodeName != "" {
		if i, found := s.nodes.index(p.NodeName); found {
			p.suitable = []int{i}
		}
		return p
	}
	suits := p.suits()
	for i, node := range s.nodes.all {
		if suits(node) {
			p.suitable = append(p.suitable, i)
		}
	}
	return p
}

func readPlacement(text string) (p placement) {
	_ = json.Unmarshal([]byte(text), &p) // One that cannot be read confines nothing.
	return p
}

// fill puts as many pods on a node as fit, up to a number.
func (s *Seating) fill(group held.Pods, i, most int) (standIns []*corev1.Pod) {
	for len(standIns) < most && hasRoom(s.nodes.all[i], group.Each) {
		pod := s.put(group, i, false)
		if pod == nil {
			break
		}
		standIns = append(standIns, pod)
	}
	return standIns
}

func hasRoom(node *framework.NodeInfo, amounts held.Amounts) bool {
	for name, needed := range amounts {
		port, isPort := hostPortOf(name)
		if isRequest(name) && needed > free(node, name) || isPort && node.UsedPorts.CheckConflict("", string(port.Protocol), port.HostPort) {
			return false
		}
	}
	return true
}

func hostPortOf(name corev1.ResourceName) (_ corev1.ContainerPort, isPort bool) {
	rest, isPort := strings.CutPrefix(string(name), hostPortPrefix)
	if !isPort {
		return corev1.ContainerPort{}, false
	}
	protocol, text, _ := strings.Cut(rest, "/")
	number, err := strconv.ParseInt(text, 10, 32)
	return corev1.ContainerPort{Protocol: corev1.Protocol(protocol), HostPort: int32(number)}, err == nil
}

// put returns nil if the node lacks the cards or the devices, unless it is forced.
func (s *Seating) put(group held.Pods, i int, force bool) *corev1.Pod {
	node := s.nodes.all[i]
	info := s.standIn(group, node.Node().Name)
	pod := info.Pod
	if group.Each[cardCount]+group.Each[cardMemory]+group.Each[cardCores] > 0 {
		count := max(1, group.Each[cardCount])
		share := gpu.Share{Memory: group.Each[cardMemory] / count, Cores: group.Each[cardCores] / count}
		if pod.Annotations = gpu.Take(gpu.Cards(node), count, share, s.strategy == MostAllocated); pod.Annotations == nil && !force {
			return nil
		}
	}
	var claims []*resourceapi.ResourceClaim
	if devicesIn(group.Each) != nil {
		claim, found := s.devices.pick(pod, node.Node(), group.Each, s.poolOf(group).placement)
		if !found && !force {
			return nil
		} else if claim != nil {
			claims = append(claims, claim)
		}
	}
	if len(info.CalculateResource().Resource.GetScalarResources()) > 0 {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, heldIn, group.Namespace)
	}
	s.nodes.addInfo(info, i, claims)
	return pod
}

func (s *Seating) standIn(group held.Pods, node string) *framework.PodInfo {
	s.made++
	name, info := "held "+strconv.Itoa(s.made), *s.patternOf(group.Each)
	if group.Namespace != s.namespace {
		group.Namespace = elsewhere
	}
	info.Pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: group.Namespace, Name: name, UID: types.UID(name)},
		Spec:       corev1.PodSpec{NodeName: node, Priority: new(group.Priority), Containers: info.Pod.Spec.Containers},
	}
	return &info
}

// patternOf is a pod of some size. Adding up its requests is most of the cost of a stand-in, so that is done once for each size.
func (s *Seating) patternOf(amounts held.Amounts) *framework.PodInfo {
	size := fmt.Sprint(amounts)
	if known := s.patterns[size]; known != nil {
		return known
	}
	container := corev1.Container{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{}}}
	for name, amount := range amounts {
		if port, isPort := hostPortOf(name); isPort {
			container.Ports = append(container.Ports, port)
		} else if isRequest(name) && name != corev1.ResourcePods {
			container.Resources.Requests[name] = held.Quantity(name, amount)
		}
	}
	s.patterns[size] = &framework.PodInfo{Pod: &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}}
	s.patterns[size].CalculateResource()
	return s.patterns[size]
}
