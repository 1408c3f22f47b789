package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth-sh/berth/internal/report"
)

// Shortage is a workload whose pods do not all have a node.
type Shortage struct {
	// Subject names it, as in "Deployment web".
	Subject string
	// Placed are its pods that have a node, and Missing is how many more it wants.
	Placed  []*corev1.Pod
	Missing int
}

// explanation sorts every node under the first rule that refuses it.
type explanation struct {
	*cycle
	Shortage
	refused [rules][]fwk.NodeInfo
	reasons map[string]int
}

// Explain says why no node takes a pod. The finding's fields are paths in the pod, and it names
// no object of another namespace.
func (s *Scheduler) Explain(request Request, shortage Shortage) (report.Finding, error) {
	c, err := s.begin(request)
	if err != nil {
		return report.Finding{}, err
	}
	e := &explanation{cycle: c, Shortage: shortage, reasons: map[string]int{}}
	deciding := bySelector
	for i := range c.candidates {
		node := s.nodes.all[i]
		if r, status := c.filter(c.state, node); status != nil {
			deciding = max(deciding, r)
			e.refused[r] = append(e.refused[r], node)
			e.reasons[e.reason(r, status, node.Node())]++
		}
	}
	f := report.Finding{Severity: report.Error, Notes: e.tally()}
	e.word(&f, deciding)
	if deciding != byResources && len(e.refused[byResources]) > 0 && f.Code.Stage() == "schedule" {
		e.addAmounts(&f)
	}
	return f, nil
}

func (e *explanation) reason(r rule, status *fwk.Status, node *corev1.Node) string {
	switch r {
	case bySelector:
		return "not matched by the pod's node selector or affinity"
	case byCordon:
		return "cordoned"
	case byTaint:
		taint, _ := Untolerated(node, e.Pod.Spec.Tolerations, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
		return "untolerated taint " + taint.ToString()
	}
	reasons := status.Reasons()
	if len(reasons) == 1 {
		return strings.TrimPrefix(reasons[0], "node(s) ")
	}
	return strings.Join(slices.Sorted(slices.Values(reasons)), ", ")
}

// Untolerated returns the first of a node's taints with one of the effects that no toleration matches.
func Untolerated(node *corev1.Node, tolerations []corev1.Toleration, effects ...corev1.TaintEffect) (corev1.Taint, bool) {
	return helpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, tolerations,
		func(taint *corev1.Taint) bool { return slices.Contains(effects, taint.Effect) }, true)
}

// tally lists the commonest reasons. A taint that differs on each node would otherwise give thousands.
func (e *explanation) tally() []string {
	reasons := slices.Sorted(maps.Keys(e.reasons))
	slices.SortStableFunc(reasons, func(a, b string) int { return e.reasons[b] - e.reasons[a] })
	var notes []string
	for _, reason := range reasons[:min(len(reasons), 8)] {
		notes = append(notes, report.Count(e.reasons[reason], "node")+": "+reason)
	}
	if len(e.Placed) > 0 {
		notes = append(notes, fmt.Sprintf("%d of its %d pods get a node", len(e.Placed), len(e.Placed)+e.Missing))
	}
	return notes
}

func (e *explanation) word(f *report.Finding, deciding rule) {
	say := func(code report.Code, message, help string, fields ...string) {
		f.Code, f.Message, f.Help, f.Fields = code, fmt.Sprintf(message, e.Subject), help, fields
	}
	moreNodes := "run fewer replicas, relax the rule, or ask an admin for " + report.Count(e.Missing, "more suitable node")
	switch deciding {
	case bySelector:
		if len(e.nodes.all) == 0 {
			say("schedule/no-node", "the cluster has no node for %s", "ask an admin to add a node")
			return
		}
		say("schedule/node-selector", "no node has the labels that %s selects", "select labels that one node has, or ask an admin to label or add a node", e.selectorFields()...)
		f.Notes = append(f.Notes, e.selectorNotes()...)
	case byCordon:
		say("schedule/cordoned", "every node that %s could use is cordoned", "ask an admin to uncordon a node", e.selectorFields()...)
	case byTaint:
		say("schedule/taint", "%s does not tolerate the taints of any node that it could use",
			"add a toleration with the taint's key, value and effect, or select other nodes", append([]string{"spec.tolerations"}, e.selectorFields()...)...)
	case byZone, byVolume:
		say("schedule/volume", "no node that %s could use can have its volumes", "select nodes that reach the volume, or ask an admin for a volume on such a node", "spec.volumes")
	case byClaimUse:
		say("schedule/volume-in-use", "%s mounts a volume that only one pod may use at a time", "run one pod for each claim", "spec.volumes")
	case byPort:
		e.explainPorts(f)
	case byResources:
		e.explainResources(f)
	case byCards:
		e.explainCards(f)
	case bySpread:
		say("schedule/spread", "the pods of %s cannot be spread as their constraints demand", moreNodes, "spec.topologySpreadConstraints")
		f.Notes = append(f.Notes, spreadNotes(e.Pod)...)
	case byAffinity:
		say("schedule/pod-affinity", "no node satisfies the pod affinity and anti-affinity rules that apply to %s", moreNodes, "spec.affinity.podAntiAffinity", "spec.affinity.podAffinity")
		f.Notes = append(f.Notes, affinityNotes(e.Pod)...)
	}
}
