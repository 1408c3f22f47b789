package ray

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

type rayCluster struct {
	Spec clusterSpec `json:"spec"`
}

func (r *rayCluster) SetDefaults() { r.Spec.setDefaults() }

func (r *rayCluster) PodSets() []workload.PodSet { return r.Spec.podSets("spec") }

func (r *rayCluster) Play(w *workload.Workload, before *rayCluster) {
	spec := &r.Spec
	if validate(w, spec, "spec", maxClusterName); operator.Refused(w) || !spec.modelled(w) {
		return
	}
	c := newCluster(w, w.Name, "spec", spec)
	switch w.Queued = w.Queue != ""; {
	case (spec.Suspend || spec.IdleSuspend) && !w.Queued:
		c.suspend("spec.suspend")
		c.stop(w.Name)
	case before == nil:
	case r.restarts(w, &before.Spec):
		if w.Queued && len(podsOf(w, w.Name)) > 0 && r.grows(&before.Spec) {
			w.IfAdmittedAtOnce = new(w.Gap(cause.Readiness, cause.MayLoseWorkers, ""))
		}
		c.stop(w.Name)
	default:
		c.adopt(&before.Spec)
		if r.lags(&before.Spec) {
			w.AddGap(w.Gap(cause.Readiness, cause.OperatorMayLag, ""))
		}
	}
}

// restarts is true of a change for which all pods go before any new one comes.
func (r *rayCluster) restarts(w *workload.Workload, before *clusterSpec) bool {
	return w.Queued && !sameInQueue(before, &r.Spec) || r.Spec.Upgrade.Type == "Recreate" && !sameShape(*before, r.Spec)
}

// grows is true if some group gets more pods. Those that Kueue has deleted before KubeRay saw them hold up their group until its next resync.
func (r *rayCluster) grows(before *clusterSpec) bool {
	had := map[string]int{}
	for _, group := range before.Workers {
		had[group.Name] = group.pods()
	}
	return slices.ContainsFunc(r.Spec.Workers, func(group groupSpec) bool { return group.pods() > had[group.Name] })
}

// lags is true of a change that leaves the status as it is. KubeRay then does not write the generation that it has seen either.
func (r *rayCluster) lags(before *clusterSpec) bool {
	if before.Suspend != r.Spec.Suspend || equality.Semantic.DeepEqual(before, &r.Spec) {
		return false
	}
	// Where the earlier spec is withheld, the change may be of any kind.
	return !before.known() || before.totals() == r.Spec.totals()
}

// totals are the wanted, the least and the most workers.
func (s *clusterSpec) totals() (totals [3]int) {
	for _, group := range s.Workers {
		if !group.Suspend {
			totals = [3]int{totals[0] + group.pods(), totals[1] + int(group.Min)*group.hosts(), totals[2] + int(group.most())*group.hosts()}
		}
	}
	return totals
}
