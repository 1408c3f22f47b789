package ray

import (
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
