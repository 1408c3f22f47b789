package described

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// play is one described object in a rehearsal.
type play struct {
	*Description
	w *workload.Workload
	// old are the pods that it has before the release.
	old oldPods
}

// model is Kind.Model.
func (d *Description) model(w *workload.Workload) {
	if w.Hook {
		w.AddGap(w.Gap(cause.Pods, cause.OperatedHook, ""))
		return
	}
	p := &play{Description: d, w: w, old: d.oldPodsOf(w)}
	w.Review = p.review
	sets, err := d.read(w.Object)
	switch {
	case err != nil:
		w.AddGap(w.Gap(cause.Pods, cause.OperatorBeyondModel, err.Error()))
	case len(sets) == 0:
		w.AddGap(w.Gap(cause.Pods, cause.NothingDescribed, ""))
	case !d.Verified:
		w.AddGap(p.lowerBound())
	}
	for _, set := range sets {
		p.add(set)
	}
	p.start(sets)
}

func (p *play) lowerBound() cause.Gap { return p.w.Gap(cause.Pods, cause.OnlyDescribed, "") }

// statedSet is a pod set with all that its object says of the pod.
type statedSet struct {
	workload.PodSet
	template *corev1.PodTemplateSpec
}

func (d *Description) read(object *unstructured.Unstructured) (sets []statedSet, _ error) {
	all, err := d.find(object)
	for _, set := range all {
		template, err := set.stated()
		if err != nil {
			return nil, err
		}
		sets = append(sets, statedSet{set.PodSet, template})
	}
	return sets, err
}

func (p *play) add(stated statedSet) {
	template, outline := stated.template, &workload.Outline{Exact: p.Verified}
	switch {
	case p.Verified && stated.SpecPath() != "":
		outline = nil
	case !p.Verified:
		nodes, _ := p.w.Nodes()
		if template = p.outline(template, nodes); stated.Parts == nil {
			outline.Template = stated.template
		}
	}
	labels := map[string]string{}
	if stated.Parts != nil {
		// Other workloads may have an affinity to these pods.
		labels = p.old.commonLabels()
	}
	if p.PodLabel != "" {
		labels[p.PodLabel] = p.w.Name
	}
	set := p.w.Add(stated.PodSet, template, labels)
	set.Outline, set.Controller = outline, &controller{Replicas: set, job: p.isJob()}
	set.Stated = &workload.StatedPods{Template: stated.template, Count: stated.Count}
}

func (p *play) start(sets []statedSet) {
	w := p.w
	switch {
	case p.isJob() && w.Before != nil && (p.Succeeded.hold(w.Before) || p.Failed.hold(w.Before)):
		w.Suspend(nil)
	case w.Queue != "" && p.Kueue:
		p.takeOver(sets)
		w.Queued = len(sets) > 0
	case p.isSuspended(w.Object):
		p.old.delete(w)
		w.Suspend(new(w.Gap(cause.Pods, cause.Suspended, "")))
	default:
		p.takeOver(sets)
	}
}

// controller keeps a set's pods running. Those of a job end only once the pods of all its sets have run at the same time.
type controller struct {
	*workload.Replicas
	job bool
}

func (c *controller) Sync() {
	if c.Finishes {
		return
	}
	c.Current.Scale(c.Count)
	c.Finishes = c.job && !slices.ContainsFunc(c.Sets, func(set *workload.Replicas) bool { return !set.Controller.Done() })
}

func (c *controller) Done() bool { return c.Finishes || c.Current.Count(workload.Ready) >= c.Count }
