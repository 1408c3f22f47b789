package scheduler

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/berth-sh/berth/internal/cause"
)

// Shortage is a workload whose pods do not all have a node.
type Shortage struct {
	// Placed are its pods that have a node, and Missing is how many more it wants.
	Placed  []*corev1.Pod
	Missing int
}

// explanation is a cause in the making.
type explanation struct {
	*cycle
	Shortage
	cause cause.Cause
	rule  cause.Unschedulable
	// refused sorts the nodes under the name of the first plugin that refuses them.
	refused map[string][]fwk.NodeInfo
	// crowded are those that might fit if pods left them.
	crowded []fwk.NodeInfo
}

// Explain says why no node takes a pod. The cause's rule is a cause.Unschedulable, its fields are paths in the pod,
// and it names no object of another namespace.
func (s *Scheduler) Explain(request Request, shortage Shortage) (cause.Cause, error) {
	c, err := s.begin(request, everyPlugin)
	if err != nil {
		return cause.Cause{}, err
	}
	e := &explanation{cycle: c, Shortage: shortage}
	e.rule = cause.Unschedulable{Pod: &c.Pod.Spec, Placed: len(shortage.Placed), Missing: shortage.Missing, Refusals: map[cause.NodeRefusal]int{}}
	deciding := e.tally()
	e.rule.Filter = deciding.rule
	deciding.explain(e)
	if lacking := e.refused[names.NodeResourcesFit]; len(lacking) > 0 && e.rule.Code().Stage() == "schedule" {
		e.addScarcities(lacking)
	}
	e.cause.Rule, e.cause.Transient = e.rule, e.cause.Transient || e.othersHoldRoom()
	return e.cause, nil
}

// tally filters every node, and returns the plugin that decides.
func (e *explanation) tally() *plugin {
	deciding, refused := 0, make([][]fwk.NodeInfo, len(plugins))
	for i := range e.candidates {
		node := e.nodes.all[i]
		status := e.filter(e.state, node)
		if status.IsSuccess() {
			continue
		}
		by := 0
		for by < len(plugins)-1 && plugins[by].name != status.Plugin() {
			by++
		}
		deciding, refused[by] = max(deciding, by), append(refused[by], node)
		e.rule.Refusals[e.refusal(&plugins[by], status, node.Node())]++
		if status.Code() == fwk.Unschedulable && len(e.crowded) < len(e.Placed)+feasibleNodesToFind {
			e.crowded = append(e.crowded, node)
		}
	}
	e.refused = map[string][]fwk.NodeInfo{}
	for by, nodes := range refused {
		e.refused[plugins[by].name] = nodes
	}
	if plugins[deciding].name == names.NodeResourcesFit {
		return e.keepsFromResource(&plugins[deciding])
	}
	return &plugins[deciding]
}

// keepsFromResource blames a taint or a cordon in place of a shortage, if only the nodes behind it have the resource at all.
func (e *explanation) keepsFromResource(fit *plugin) *plugin {
	for _, n := range needsOf(e.Pod) {
		offers := func(node fwk.NodeInfo) bool { return amount(node.GetAllocatable(), n.name) > 0 }
		if n.each == 0 || slices.ContainsFunc(e.refused[fit.name], offers) {
			continue
		}
		for _, name := range []string{names.TaintToleration, names.NodeUnschedulable} {
			if slices.ContainsFunc(e.refused[name], offers) {
				delete(e.refused, fit.name)
				return &plugins[slices.IndexFunc(plugins, func(p plugin) bool { return p.name == name })]
			}
		}
	}
	return fit
}

func (e *explanation) refusal(by *plugin, status *fwk.Status, node *corev1.Node) cause.NodeRefusal {
	switch {
	case by.extension != nil:
		return e.handlers.named(by.name).Refusal(status)
	case by.rule == cause.NodesTainted:
		taint, _ := untolerated(node, e.Pod.Spec.Tolerations, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
		return cause.NodeRefusal{Filter: by.rule, Detail: taint.ToString()}
	}
	reasons := status.Reasons()
	if len(reasons) == 1 {
		return cause.NodeRefusal{Filter: by.rule, Detail: strings.TrimPrefix(reasons[0], "node(s) ")}
	}
	return cause.NodeRefusal{Filter: by.rule, Detail: strings.Join(slices.Sorted(slices.Values(reasons)), ", ")}
}

// othersHoldRoom is true if a node would take the pod once only the workload's own pods were left on it.
func (e *explanation) othersHoldRoom() bool {
	own := sets.New[types.UID]()
	for _, pod := range e.Placed {
		own.Insert(pod.UID)
	}
	return slices.ContainsFunc(e.crowded, func(node fwk.NodeInfo) bool {
		others := slices.DeleteFunc(slices.Clone(node.GetPods()), func(other fwk.PodInfo) bool { return own.Has(other.GetPod().UID) })
		return len(others) > 0 && e.evicting(node, others).fits()
	})
}
