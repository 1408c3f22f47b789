package rehearse

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// Pods are some of a release's, with their claims for devices.
type Pods = controllers.Pods

// Outlook is the pods of a release once its rollout has ended, whether or not there is room for them. Hooks are left out.
type Outlook struct {
	// Lasting keep running, and Jobs are those that run to completion, as many as run at once.
	Lasting, Jobs Pods
	// Before are the lasting ones that it has on nodes now.
	Before Pods
	// Partial says that it may lead to further pods.
	Partial bool
}

// Outlook is nil if nothing was rehearsed.
func (result *Result) Outlook() *Outlook {
	if result.outlook == nil {
		return nil
	}
	o := result.outlook()
	o.Partial = o.Partial || slices.ContainsFunc(result.Gaps, func(gap cause.Gap) bool { return gap.Part == cause.Pods })
	return o
}

// outlook leaves most of the work until it is asked for, which few results are.
func (p *play) outlook() func() *Outlook {
	comesTo := p.controllers.ComesTo()
	return func() *Outlook {
		o := &Outlook{}
		o.Lasting, o.Jobs = comesTo()
		o.Before = p.podsBefore(o.Lasting.Placed)
		p.addRefused(o)
		return o
	}
}

// addRefused is for the workloads that a quota has kept from their controllers.
func (p *play) addRefused(o *Outlook) {
	for _, manifest := range manifests(p.Objects...) {
		kind := p.world.kinds.Of(manifest)
		if kind == nil || !p.controllers.WasRefused(p.refTo(manifest)) {
			continue
		}
		if pod, err := snapshot.As[corev1.Pod](manifest); kind.GroupKind() == snapshot.Pod && err == nil {
			pod.Namespace = p.Namespace
			o.Lasting.AddUnplaced(p.api, p.api.WithDefaults(pod), 1)
		} else {
			o.Partial = true
		}
	}
}

// podsBefore goes by their owners. Where the snapshot does not show those, a pod is the release's if the release keeps it or ends it.
func (p *play) podsBefore(after []*corev1.Pod) Pods {
	before, kept := p.footprint.before, sets.New[string]()
	for _, pod := range after {
		kept.Insert(pod.Name)
	}
	found := before.attribution(p.Namespace)
	finishes := func(owner cause.Ref) bool {
		return slices.ContainsFunc(before.kinds, func(kind *workload.Kind) bool { return kind.Finishes && kind.GroupKind() == owner.Kind })
	}
	return controllers.PodsOn(before.api, slices.DeleteFunc(slices.Clone(apiserver.List[corev1.Pod](before.api, p.Namespace)), func(pod *corev1.Pod) bool {
		if pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || podutil.IsPodTerminal(pod) {
			return true
		}
		release, chain := found.lineage(cause.Ref{Kind: snapshot.Pod, Name: pod.Name})
		own := release == p.Name
		if release == "" {
			own = kept.Has(pod.Name) || p.api.Get(snapshot.Pod, p.Namespace, pod.Name) == nil
		}
		return !own || slices.ContainsFunc(chain, finishes) && !kept.Has(pod.Name)
	}))
}
