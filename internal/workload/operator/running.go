package operator

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// Rollout replaces whole groups of pods, across all pod sets, from the highest index down.
type Rollout struct {
	// IndexLabel holds the index of a pod's group.
	IndexLabel     string
	Groups, AtOnce int
}

// running is a pod set that an operator keeps running.
type running struct {
	*workload.Replicas
	rollout *Rollout
}

func (p *Plan) keepRunning(w *workload.Workload) {
	for i, set := range w.Sets {
		planned, revision := p.PodSets[i], set.Current
		set.Controller = running{set, p.Rollout}
		if p.Rollout != nil {
			revision = set.NewRevision(&planned.Template, revision.Owner, nil)
			set.Old = []*workload.Revision{revision}
		}
		for _, existing := range w.AdoptablePods(workload.Matching(cmp.Or(planned.Selector, labels.Nothing()), w.List(workload.PodKind))) {
			revision.Adopt(existing)
		}
		if planned.KeepsSurplus {
			set.Count = max(set.Count, len(revision.Pods))
		}
		if planned.Changed && len(revision.Pods) > 0 {
			w.Warn(cause.OperatorKeepsPods)
		}
	}
	if p.MayLag && !equality.Semantic.DeepEqual(w.Before.Object["spec"], w.Object.Object["spec"]) {
		w.AddGap(w.Gap(cause.Readiness, cause.OperatorMayLag, ""))
	}
}

func (r running) Sync() {
	if r.rollout != nil {
		r.advance()
	}
	r.Current.Scale(r.wanted())
}

// wanted leaves out the groups that still have their old pods.
func (r running) wanted() int {
	if r.rollout == nil || r.Count == 0 {
		return r.Count
	}
	return r.Count / r.rollout.Groups * max(0, r.rollout.Groups-len(r.oldGroups()))
}

func (r running) Done() bool { return r.Current.Count(workload.Ready) >= r.wanted() }

// oldGroups holds the pods that are yet to be replaced, by the index of their group.
func (r running) oldGroups() map[int][]*workload.Pod {
	groups := map[int][]*workload.Pod{}
	for _, set := range r.Sets {
		for _, p := range set.OldPods() {
			index, _ := strconv.Atoi(p.Labels[r.rollout.IndexLabel]) // A pod without one goes last.
			groups[index] = append(groups[index], p)
		}
	}
	return groups
}

// advance removes the groups that are no longer wanted, and the next to be replaced once all new pods are ready.
func (r running) advance() {
	groups, allowance := r.oldGroups(), r.rollout.AtOnce
	if slices.ContainsFunc(r.Sets, func(set *workload.Replicas) bool { return !set.Controller.Done() }) {
		allowance = 0
	}
	for _, index := range slices.Backward(slices.Sorted(maps.Keys(groups))) {
		if index < r.rollout.Groups {
			if allowance--; allowance < 0 {
				return
			}
		}
		for _, p := range groups[index] {
			p.Delete()
		}
	}
}
