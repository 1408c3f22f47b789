package controllers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

const generationLabel = "pod-template-generation"

type daemonSet struct {
	*workload
	spec  appsv1.DaemonSetSpec
	posts []*post
}

// post is a node that should run a pod, and what runs there.
type post struct {
	node       string
	old, fresh *pod
}

func newDaemonSet(w *workload, object, before *unstructured.Unstructured) *daemonSet {
	d := &daemonSet{workload: w, spec: typed[appsv1.DaemonSet](w.Manager, object).Spec}
	w.replicasPath, w.strategyPath = "", "spec.updateStrategy"
	labels := map[string]string{appsv1.DefaultDaemonSetUniqueLabelKey: hashOf(d.spec.Template), generationLabel: "1"}
	w.current = w.newSet(&d.spec.Template, controlledBy(object), labels)
	w.current.distinct = true
	daemonutil.AddOrUpdateDaemonPodTolerations(&w.current.template.Spec)
	d.findPosts()
	w.replicas = len(d.posts)
	d.adopt(typed[appsv1.DaemonSet](w.Manager, cmp.Or(before, object)))
	return d
}

func (d *daemonSet) findPosts() {
	if !d.knows(snapshot.Node, "") {
		// One pod still shows what admission makes of the template.
		d.posts = []*post{{}}
		return
	}
	spec := &d.current.template.Spec
	affinity := nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity)
	why := "no node has the labels that it selects"
	for _, info := range d.Snapshot.Nodes() {
		node := info.Node()
		if selected, _ := affinity.Match(node); !selected || spec.NodeName != "" && spec.NodeName != node.Name {
			continue
		}
		if taint, found := scheduler.Untolerated(node, spec.Tolerations, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute); found {
			why = "the nodes that it selects have taints that it does not tolerate, such as " + taint.ToString()
			continue
		}
		d.posts = append(d.posts, &post{node: node.Name})
	}
	if len(d.posts) == 0 {
		d.warnOfNoNode(why)
	}
}

func (d *daemonSet) warnOfNoNode(why string) {
	severity := report.Warning
	// Charts ship a variant for Windows in case the cluster has such nodes.
	if d.spec.Template.Spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows) {
		severity = report.Note
	}
	d.remark(report.Finding{
		Code: "schedule/no-daemon", Severity: severity, Fields: d.paths("spec.tolerations", "spec.nodeSelector", "spec.affinity.nodeAffinity"),
		Message: fmt.Sprintf("%s runs on no node", d.ref), Notes: []string{why},
		Help: "change its node selector or its tolerations",
	})
}

func (d *daemonSet) adopt(live *appsv1.DaemonSet) {
	unchanged := sameTemplate(&live.Spec.Template, &d.spec.Template)
	old := d.newSet(&live.Spec.Template, d.current.owner, nil)
	old.distinct = true
	for _, existing := range d.livePods(d.claimedBy(d.spec.Selector, snapshot.Pod)) {
		node, _ := daemonutil.GetTargetNodeName(existing)
		i, posted := slices.BinarySearchFunc(d.posts, node, func(p *post, node string) int { return strings.Compare(p.node, node) })
		switch upToDate := unchanged && existing.Labels[generationLabel] == live.Annotations[appsv1.DeprecatedTemplateGeneration]; {
		case posted && upToDate:
			d.posts[i].fresh = d.current.adopt(existing)
		case posted:
			d.posts[i].old = old.adopt(existing)
		case !upToDate:
			d.Delete(snapshot.Pod, existing.Namespace, existing.Name)
		}
	}
	if len(old.pods) > 0 {
		d.old = []*podSet{old}
	}
	if len(old.pods) > 0 && d.onDelete() {
		d.remark(report.Finding{
			Code: "upgrade/not-rolled-out", Severity: report.Warning, Fields: []string{"spec.updateStrategy"},
			Message: fmt.Sprintf("the update strategy of %s leaves pods on the old template", d.ref),
			Help:    "use RollingUpdate, or delete each pod when you are ready",
		})
	}
}

func (d *daemonSet) onDelete() bool {
	return d.spec.UpdateStrategy.RollingUpdate == nil || d.spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
}

func (d *daemonSet) sync() {
	for _, p := range d.posts {
		if p.old, p.fresh = alive(p.old), alive(p.fresh); p.old == nil && p.fresh == nil {
			d.staff(p)
		}
	}
	if d.onDelete() || len(d.old) == 0 {
		return
	}
	// A cluster that is too large to roll pod by pod rolls in wider steps, which needs no more room on any one node.
	step := len(d.posts) / 50
	if surge := scaled(d.spec.UpdateStrategy.RollingUpdate.MaxSurge, len(d.posts), true); surge > 0 {
		d.surge(surge)
	} else {
		d.replace(max(1, step, scaled(d.spec.UpdateStrategy.RollingUpdate.MaxUnavailable, len(d.posts), true)))
	}
}

func alive(p *pod) *pod {
	if p != nil && p.state == gone {
		return nil
	}
	return p
}

func serving(p *pod) bool { return p != nil && p.state == ready }

// replace stops old pods first, as many at a time as may be down.
func (d *daemonSet) replace(allowed int) {
	for _, p := range d.posts {
		if !serving(p.old) && !serving(p.fresh) {
			allowed--
		}
	}
	for _, p := range d.posts {
		if serving(p.old) {
			if allowed--; allowed < 0 {
				continue
			}
		}
		if p.old != nil {
			p.old.delete()
		}
	}
}

// surge starts the new pod beside the old one.
func (d *daemonSet) surge(allowed int) {
	for _, p := range d.posts {
		if p.old != nil && serving(p.fresh) {
			p.old.delete()
		} else if p.old != nil && p.fresh != nil {
			allowed--
		}
	}
	for _, p := range d.posts {
		if p.old == nil || p.fresh != nil {
			continue
		}
		if serving(p.old) {
			if allowed--; allowed < 0 {
				continue
			}
		}
		d.staff(p)
	}
}

// staff pins the pod only after admission, so that the pods of all nodes are admitted as one.
func (d *daemonSet) staff(p *post) {
	if d.current.refusedAt == d.openings || d.Err() != nil {
		return
	}
	if p.fresh = d.current.create(d.current.draft()); p.fresh != nil && p.node != "" {
		pinned := *p.fresh.Pod
		pinned.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(pinned.Spec.Affinity.DeepCopy(), p.node)
		p.fresh.Pod = &pinned
	}
}

func (d *daemonSet) done() bool {
	return !slices.ContainsFunc(d.posts, func(p *post) bool { return !serving(p.fresh) && (p.old == nil || !d.onDelete()) })
}
