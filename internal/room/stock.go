package room

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/snapshot"
)

// stock is what a cluster's nodes have. It works out only the resources and the sizes that it is asked about.
type stock struct {
	snapshot *snapshot.Snapshot
	nodes    []*framework.NodeInfo
	// fixed are the pods that belong to each node, and lowest is the least priority among its others.
	fixed       [][]fwk.PodInfo
	lowest      []int32
	lowestOfAll int32
	// version changes whenever the room does.
	version int
	// ended are the pods that a forecast has taken off their nodes.
	ended map[*corev1.Pod]bool

	columns     map[corev1.ResourceName]*column
	pools       map[string][]int
	shapes      map[string]*shape
	byNamespace map[string][]bound
	cards       *cardStock
	devices     *deviceStock
}

// bound is a pod on the node of some index.
type bound struct {
	fwk.PodInfo
	node int
}

// column is one resource, by the index of its node.
type column struct {
	name corev1.ResourceName
	// free is what no pod has, and most what none would have if all went that can.
	free, most []int64
	// flying is what operations in flight have yet to take, and seated what the pass has set aside for requests that fit.
	flying, seated []int64
	// claimed is what the first requests that lack room would have at once. slack is what later ones may take, and nil while nobody lacks room.
	claimed, slack []int64
	// yields are by a scarce resource, and then by node.
	yields map[*column][]yield
}

func newStock(snap *snapshot.Snapshot) *stock {
	nodes := snap.Nodes()
	s := &stock{
		snapshot: snap, nodes: nodes, fixed: make([][]fwk.PodInfo, len(nodes)), lowest: make([]int32, len(nodes)), ended: map[*corev1.Pod]bool{},
		columns: map[corev1.ResourceName]*column{}, pools: map[string][]int{}, shapes: map[string]*shape{},
	}
	s.version, s.lowestOfAll = 1, math.MaxInt32
	s.cards, s.devices = newCardStock(nodes), &deviceStock{stock: s}
	for n, node := range nodes {
		s.lowest[n] = math.MaxInt32
		for _, info := range node.Pods {
			if snapshot.BelongsToNode(info.GetPod()) {
				s.fixed[n] = append(s.fixed[n], info)
			}
			s.lowest[n] = min(s.lowest[n], helpers.PodPriority(info.GetPod()))
		}
		s.lowestOfAll = min(s.lowestOfAll, s.lowest[n])
	}
	return s
}

func (s *stock) column(name corev1.ResourceName) *column {
	if known := s.columns[name]; known != nil {
		return known
	}
	row := func() []int64 { return make([]int64, len(s.nodes)) }
	c := &column{name: name, free: row(), most: row(), flying: row(), seated: row(), claimed: row(), yields: map[*column][]yield{}}
	for n := range s.nodes {
		total, used := s.offered(n, name)
		c.free[n], c.most[n] = total-used, total-s.sum(c, n, s.fixed[n])
	}
	s.columns[name] = c
	return c
}

func (s *stock) offered(n int, name corev1.ResourceName) (total, used int64) {
	if driver, isDevice := strings.CutPrefix(string(name), devicesPrefix); isDevice {
		return s.devices.offered(n, driver)
	}
	if s.cards.shared(n) && gpu.Manages(name) {
		return s.cards.offered(n, name)
	}
	return scheduler.Offered(s.nodes[n], name)
}

// amount is what a pod has of a resource on its node.
func (s *stock) amount(c *column, n int, pod fwk.PodInfo) int64 {
	if driver, isDevice := strings.CutPrefix(string(c.name), devicesPrefix); isDevice {
		return s.devices.heldBy(pod.GetPod(), driver)
	}
	if s.cards.shared(n) && gpu.Manages(c.name) {
		return part(s.cards.heldBy(pod.GetPod()), c.name)
	}
	return scheduler.Requested(pod, c.name)
}

func (s *stock) sum(c *column, n int, pods []fwk.PodInfo) (sum int64) {
	for _, pod := range pods {
		if !s.ended[pod.GetPod()] {
			sum += s.amount(c, n, pod)
		}
	}
	return sum
}

// pool is the nodes that suit a placement.
func (s *stock) pool(placement string) []int {
	nodes, known := s.pools[placement]
	if known {
		return nodes
	}
	suits, only := scheduler.Suiting(placement)
	if n, found := s.index(only); found {
		nodes = []int{n}
	}
	for n := 0; only == "" && n < len(s.nodes); n++ {
		if suits(s.nodes[n]) {
			nodes = append(nodes, n)
		}
	}
	s.pools[placement] = nodes
	return nodes
}

func (s *stock) index(node string) (int, bool) {
	return slices.BinarySearchFunc(s.nodes, node, func(info *framework.NodeInfo, name string) int { return strings.Compare(info.Node().Name, name) })
}

func (s *stock) podsOf(namespace string) []bound {
	if s.byNamespace == nil {
		s.byNamespace = map[string][]bound{}
		for n, node := range s.nodes {
			for _, info := range node.Pods {
				s.byNamespace[info.GetPod().Namespace] = append(s.byNamespace[info.GetPod().Namespace], bound{info, n})
			}
		}
	}
	return s.byNamespace[namespace]
}
