package scheduler

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/snapshot"
)

// cycle is one attempt to place one pod. It is void once any node changes.
type cycle struct {
	*Scheduler
	Request
	state fwk.CycleState
	// active are the rules that apply to the pod.
	active []rule
	// only holds the nodes that the pod asks for by name, or is nil.
	only sets.Set[string]
	// blocked holds the answer of each rule that refuses every node at once.
	blocked [rules]*fwk.Status
	// wantsCards says that the pod asks for GPUs.
	wantsCards bool
}

func (s *Scheduler) begin(request Request) (*cycle, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	c := &cycle{Scheduler: s, Request: request, state: framework.NewCycleState(), wantsCards: len(gpu.Demands(request.Pod)) > 0}
	if err := errors.Join(c.showNamespaces(), c.showClaims()); err != nil {
		return nil, err
	}
	s.handle.lister.repelling = s.nodes.repelling(c.Pod, s.namespaceLabels(c.Pod.Namespace))
	s.handle.lister.homes = func() []fwk.NodeInfo { return s.nodes.pick(s.nodes.homesOf(c.Pod.Namespace)) }
	for r := range rules {
		if err := c.prepare(r); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *cycle) prepare(r rule) error {
	if r == byCards && !c.wantsCards || r == byVolume && len(c.Claims) == 0 {
		return nil
	}
	if plugin, ok := c.plugins.byRule[r].(fwk.PreFilterPlugin); ok {
		result, status := plugin.PreFilter(c.ctx, c.state, c.Pod, c.counted(r))
		switch {
		case status.IsSkip():
			return nil
		case status.IsRejected():
			c.blocked[r] = status
		case !status.IsSuccess():
			return status.AsError()
		case !result.AllNodes():
			c.only = result.NodeNames
		}
	}
	c.active = append(c.active, r)
	return nil
}

// counted returns the nodes whose pods a rule counts. Sparing it the pods of other
// namespaces, which it would only reject one by one, is what keeps large clusters quick.
func (c *cycle) counted(r rule) []fwk.NodeInfo {
	switch {
	case r == bySpread && hardSpread(c.Pod):
		return c.nodes.onlyWith(c.Pod.Namespace)
	case r != byAffinity || len(requiredTerms(c.Pod)) == 0:
		return nil
	case slices.ContainsFunc(requiredTerms(c.Pod), c.reachesOut):
		return c.nodes.all
	}
	return c.handle.lister.homes()
}

func (c *cycle) reachesOut(term corev1.PodAffinityTerm) bool {
	return term.NamespaceSelector != nil || slices.ContainsFunc(term.Namespaces, func(name string) bool { return name != c.Pod.Namespace })
}

func hardSpread(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule
	})
}

func requiredTerms(pod *corev1.Pod) []corev1.PodAffinityTerm {
	return slices.Concat(fwk.GetPodAffinityTerms(pod.Spec.Affinity), fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity))
}

// Relational reports whether a pod's place depends on where particular other pods are.
func Relational(pod *corev1.Pod) bool {
	return hardSpread(pod) || len(requiredTerms(pod)) > 0
}

// filter returns the first rule that refuses a node, or a nil status.
func (c *cycle) filter(state fwk.CycleState, node fwk.NodeInfo) (rule, *fwk.Status) {
	for _, r := range c.active {
		if status := c.apply(r, state, node); !status.IsSuccess() {
			return r, status
		}
	}
	return rules, nil
}

func (c *cycle) apply(r rule, state fwk.CycleState, node fwk.NodeInfo) *fwk.Status {
	switch {
	case c.blocked[r] != nil:
		return c.blocked[r]
	case r == byVolume:
		_, status := c.volumesOn(node.Node())
		return status
	case r == byCards:
		_, status := c.cardsOn(node)
		return status
	case r == byResources && c.wantsCards && gpu.Shared(node.Node()):
		return c.plugins.fitBesideCards.Filter(c.ctx, state, c.Pod, node)
	}
	return c.plugins.byRule[r].Filter(c.ctx, state, c.Pod, node)
}

// candidates returns the indexes of the nodes to try, beginning where the last search ended.
func (c *cycle) candidates(yield func(int) bool) {
	for _, name := range sets.List(c.only) {
		if i, found := c.nodes.index(name); found && !yield(i) {
			return
		}
	}
	for n, start := 0, c.next; c.only == nil && n < len(c.nodes.all) && c.ctx.Err() == nil; n++ {
		if !yield((start + n) % len(c.nodes.all)) {
			return
		}
	}
}

func (c *cycle) showNamespaces() error {
	names := []string{c.Pod.Namespace}
	if slices.ContainsFunc(requiredTerms(c.Pod), c.reachesOut) {
		for _, namespace := range c.nodes.snapshot.List(snapshot.Namespace, "") {
			names = append(names, namespace.GetName())
		}
	}
	store := c.handle.informers.Core().V1().Namespaces().Informer().GetStore()
	for _, name := range names {
		if err := store.Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: c.namespaceLabels(name)}}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) namespaceLabels(name string) labels.Set {
	if namespace := s.nodes.snapshot.Get(snapshot.Namespace, "", name); namespace != nil {
		return namespace.GetLabels()
	}
	return labels.Set{corev1.LabelMetadataName: name}
}
