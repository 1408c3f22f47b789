package apps

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/daemon"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// DaemonSet is stopped by selecting a label that no node has.
var DaemonSet = &workload.Kind{
	GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("DaemonSet"), Resource: "daemonsets",
	PodSets: workload.Single(daemons), Model: newDaemonSet, Status: workload.StatusOf(daemonSetStatus),
	Stop: []workload.Setting{{Path: "spec.template.spec.nodeSelector", Key: "berth.sh/stopped", Value: "true"}},
}

var daemons = workload.PodSet{TemplatePath: "spec.template", StrategyPath: "spec.updateStrategy", PerNode: true}

const generationLabel = "pod-template-generation"

type daemonSet struct {
	*workload.Replicas
	object *appsv1.DaemonSet
	nodes  []*daemonNode
}

// daemonNode is a node that should run a pod, and what runs there.
type daemonNode struct {
	name         string
	old, current *workload.Pod
}

func newDaemonSet(w *workload.Workload) {
	d := &daemonSet{object: workload.As[appsv1.DaemonSet](w, w.Object)}
	template := &d.object.Spec.Template
	d.Replicas = w.Add(daemons, template, map[string]string{appsv1.DefaultDaemonSetUniqueLabelKey: controller.ComputeHash(template, nil), generationLabel: "1"})
	daemonutil.AddOrUpdateDaemonPodTolerations(&d.Current.Template.Spec)
	d.findNodes()
	d.Controller, d.Count, d.Current.PodsDiffer = d, len(d.nodes), true
	d.adopt(workload.As[appsv1.DaemonSet](w, cmp.Or(w.Before, w.Object)))
}

func (d *daemonSet) findNodes() {
	nodes, known := d.Nodes()
	if !known {
		// One pod still shows what admission makes of the template.
		d.nodes = []*daemonNode{{}}
		return
	}
	for _, node := range nodes {
		if run, _ := daemon.NodeShouldRunDaemonPod(klog.Background(), node, d.object); run {
			d.nodes = append(d.nodes, &daemonNode{name: node.Name})
		}
	}
	if len(d.nodes) == 0 {
		d.reportNoNode(nodes)
	}
}

func (d *daemonSet) reportNoNode(nodes []*corev1.Node) {
	spec := &d.Current.Template.Spec
	c := cause.Cause{Rule: cause.NoDaemonNode, Effect: cause.Degrades, Fields: d.Paths("spec.tolerations", "spec.nodeSelector", "spec.affinity.nodeAffinity")}
	// Charts ship a variant for Windows in case the cluster has such nodes.
	if spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows) {
		c.Effect = cause.Informs
	}
	affinity := nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity)
	binding := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	for _, node := range nodes {
		selected, _ := affinity.Match(node)
		if taint, found := helpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, spec.Tolerations, binding, true); selected && found {
			c.Rule, c.Detail = cause.NoDaemonNodeTolerated, taint.ToString()
		}
	}
	d.Report(c)
}

func (d *daemonSet) adopt(live *appsv1.DaemonSet) {
	unchanged := workload.SameTemplate(&live.Spec.Template, &d.object.Spec.Template)
	old := d.NewRevision(&live.Spec.Template, d.Current.Owner, nil)
	old.PodsDiffer = true
	for _, existing := range d.AdoptablePods(d.ControlledOrOrphaned(d.object.Spec.Selector, workload.PodKind)) {
		name, _ := daemonutil.GetTargetNodeName(existing)
		i, wanted := slices.BinarySearchFunc(d.nodes, name, func(node *daemonNode, name string) int { return strings.Compare(node.name, name) })
		switch upToDate := unchanged && existing.Labels[generationLabel] == live.Annotations[appsv1.DeprecatedTemplateGeneration]; {
		case wanted && upToDate:
			d.nodes[i].current = d.Current.Adopt(existing)
		case wanted:
			d.nodes[i].old = old.Adopt(existing)
		case !upToDate:
			d.Delete(workload.PodKind, existing.Name)
		}
	}
	if len(old.Pods) == 0 {
		return
	}
	if d.Old = []*workload.Revision{old}; d.onDelete() {
		d.Warn(cause.DaemonsNotUpdated, "spec.updateStrategy")
	}
}

func (d *daemonSet) onDelete() bool {
	strategy := d.object.Spec.UpdateStrategy
	return strategy.RollingUpdate == nil || strategy.Type == appsv1.OnDeleteDaemonSetStrategyType
}

func (d *daemonSet) Sync() {
	for _, node := range d.nodes {
		if node.old, node.current = alive(node.old), alive(node.current); node.old == nil && node.current == nil {
			d.createDaemonPod(node)
		}
	}
	if d.onDelete() || len(d.Old) == 0 {
		return
	}
	surge, surgeErr := daemonutil.SurgeCount(d.object, len(d.nodes))
	unavailable, err := daemonutil.UnavailableCount(d.object, len(d.nodes))
	if d.Order.AnyNodeFirst {
		surge, unavailable = surge*len(d.nodes), len(d.nodes)
	}
	if d.Fail(cmp.Or(surgeErr, err)); surge > 0 {
		d.surge(surge)
	} else {
		// A cluster that is too large to roll pod by pod rolls in wider steps, which needs no more room on any one node.
		d.replace(max(1, len(d.nodes)/50, unavailable))
	}
}

func alive(p *workload.Pod) *workload.Pod {
	if p != nil && p.State == workload.Gone {
		return nil
	}
	return p
}

func ready(p *workload.Pod) bool { return p != nil && p.State == workload.Ready }

// replace stops old pods first, as many at a time as may be down.
func (d *daemonSet) replace(allowed int) {
	for _, node := range d.nodes {
		if !ready(node.old) && !ready(node.current) {
			allowed--
		}
	}
	for _, node := range d.nodes {
		if ready(node.old) {
			if allowed--; allowed < 0 {
				continue
			}
		}
		if node.old != nil {
			node.old.Delete()
		}
	}
}

// surge starts the new pod beside the old one.
func (d *daemonSet) surge(allowed int) {
	for _, node := range d.nodes {
		if node.old != nil && ready(node.current) {
			node.old.Delete()
		} else if node.old != nil && node.current != nil {
			allowed--
		}
	}
	for _, node := range d.nodes {
		if node.old == nil || node.current != nil {
			continue
		}
		if ready(node.old) {
			if allowed--; allowed < 0 {
				continue
			}
		}
		d.createDaemonPod(node)
	}
}

// createDaemonPod pins the pod only after admission, so that the pods of all nodes are admitted as one.
func (d *daemonSet) createDaemonPod(node *daemonNode) {
	if !d.Current.MayCreate() {
		return
	}
	if node.current = d.Current.Create(d.Current.NewPod()); node.current != nil && node.name != "" {
		pinned := *node.current.Pod
		pinned.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(pinned.Spec.Affinity.DeepCopy(), node.name)
		node.current.Pod = &pinned
	}
}

func (d *daemonSet) Done() bool {
	return !slices.ContainsFunc(d.nodes, func(node *daemonNode) bool { return !ready(node.current) && (node.old == nil || !d.onDelete()) })
}

func daemonSetStatus(set *appsv1.DaemonSet, live workload.Live) workload.Status {
	s := workload.Status{Wanted: set.Status.DesiredNumberScheduled, Ready: set.Status.NumberReady, Updated: set.Status.UpdatedNumberScheduled}
	onDelete := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	for _, pod := range live.Pods(set) {
		if onDelete || pod.Labels[generationLabel] == set.Annotations[appsv1.DeprecatedTemplateGeneration] {
			s.Pods = append(s.Pods, pod)
		} else {
			s.OldPods = append(s.OldPods, pod)
		}
	}
	s.Done = set.Status.ObservedGeneration >= set.Generation && s.Ready >= s.Wanted && (onDelete || s.Updated >= s.Wanted)
	return s
}
