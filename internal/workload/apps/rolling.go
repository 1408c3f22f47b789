package apps

import (
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
)

// fenceposts are how many pods a rolling update may add, and how many may be down.
func (d *deployment) fenceposts() (surge, unavailable int) {
	rolling := d.object.Spec.Strategy.RollingUpdate
	if rolling == nil {
		return 0, 0
	}
	maxSurge, maxUnavailable, err := deploymentutil.ResolveFenceposts(rolling.MaxSurge, rolling.MaxUnavailable, int32(d.Count))
	d.Fail(err)
	return int(maxSurge), min(int(maxUnavailable), d.Count)
}

func (d *deployment) total() (size, available int) {
	for revision, n := range d.size {
		size, available = size+n, available+min(n, revision.Count(workload.Ready))
	}
	return size, available
}

// roll takes one step of a rolling update. Like the real controller it counts
// the pods that it has asked for, not those that exist: hence its deadlocks.
func (d *deployment) roll() {
	if !d.start() {
		return
	}
	size, available := d.total()
	if next := d.nextSize(size); next != d.size[d.Current] {
		d.size[d.Current] = next
		return
	}
	_, unavailable := d.fenceposts()
	minimum := d.Count - unavailable
	d.Surges = unavailable == 0
	spare := size - minimum - (d.size[d.Current] - d.Current.Count(workload.Ready))
	if spare <= 0 {
		return
	}
	d.shrinkOld(spare, func(revision *workload.Revision) int { return d.size[revision] - revision.Count(workload.Ready) })
	d.shrinkOld(available-minimum, func(revision *workload.Revision) int { return d.size[revision] })
}

// nextSize is that of the new ReplicaSet, given the size of all together.
func (d *deployment) nextSize(total int) int {
	ofSize := func(n int) *appsv1.ReplicaSet {
		return &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Replicas: ptr.To(int32(n))}}
	}
	// An autoscaler may have changed the count. The bound is far beyond any cluster, and keeps the sum with the surge within 32 bits.
	d.object.Spec.Replicas = ptr.To(int32(min(d.Count, 1<<24)))
	next, err := deploymentutil.NewRSNewReplicas(d.object, []*appsv1.ReplicaSet{ofSize(total)}, ofSize(d.size[d.Current]))
	d.Fail(err)
	return min(int(next), d.Count)
}

func (d *deployment) shrinkOld(by int, atMost func(*workload.Revision) int) {
	for _, revision := range d.Old {
		n := max(0, min(by, atMost(revision)))
		d.size[revision] -= n
		by -= n
	}
}

// rescale answers a change of replicas, which the controller does before it looks at the
// template: an upgrade that changes both first resizes the old ReplicaSet.
func (d *deployment) rescale() {
	if d.sizedFor != d.Count {
		d.sizedFor = d.Count
		d.Requeue()
	}
	active := slices.DeleteFunc(d.Revisions(), func(revision *workload.Revision) bool { return d.size[revision] == 0 })
	switch {
	case len(active) == 0 && d.started():
		d.size[d.Current] = d.Count
	case len(active) == 1:
		d.size[active[0]] = d.Count
	case len(active) > 1 && !d.object.Spec.Paused:
		d.scaleInProportion(active)
	}
}

// scaleInProportion resizes the ReplicaSets of an unfinished rollout.
func (d *deployment) scaleInProportion(active []*workload.Revision) {
	surge, _ := d.fenceposts()
	allowed := 0
	if d.Count > 0 {
		allowed = d.Count + surge
	}
	size, _ := d.total()
	slices.SortStableFunc(active, func(a, b *workload.Revision) int { return d.size[b] - d.size[a] })
	left := allowed
	for _, revision := range active[1:] {
		d.size[revision] = int(math.Round(float64(d.size[revision]) * float64(allowed) / float64(size)))
		left -= d.size[revision]
	}
	d.size[active[0]] = max(0, left)
}
