package fix

import (
	"cmp"
	"slices"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/snapshot"
)

// maxTypos is how far a name may be from another, and still be taken for it.
const maxTypos = 2

// useExistingQueue names a LocalQueue or a WorkloadPriorityClass in place of one that is missing.
func (p proposer) useExistingQueue() []remedy {
	switch {
	case p.failure.Rule == cause.QueueNameInvalid, p.failure.Rule == cause.QueueMissing && p.failure.Related.Kind == snapshot.LocalQueue:
		return p.rename(snapshot.LocalQueue, p.Namespace, anotherQueueCost)
	case p.failure.Rule == cause.QueueMissing && p.failure.Related.Kind == snapshot.WorkloadPriorityClass:
		return p.rename(snapshot.WorkloadPriorityClass, "", "that class decides whom it preempts, and who preempts it")
	}
	return nil
}

const anotherQueueCost = "that queue may differ in its quota, its nodes and its waits"

// useOtherQueue leaves a queue that admits nothing of this namespace.
func (p proposer) useOtherQueue() []remedy {
	isBroken := p.failure.Rule == cause.QueueMissing && p.failure.Related.Kind != snapshot.LocalQueue && p.failure.Related.Kind != snapshot.WorkloadPriorityClass
	if !isBroken && p.failure.Code() != cause.QueueStopped.Code() && p.failure.Rule != cause.QueueSkipsNamespace {
		return nil
	}
	return p.rename(snapshot.LocalQueue, p.Namespace, anotherQueueCost)
}

// rename tries a name that was likely meant, and then those of the lowest priority, since a fix must not preempt others by chance.
func (p proposer) rename(kind schema.GroupKind, namespace, cost string) (remedies []remedy) {
	type option struct {
		name     string
		typos    int
		priority float64
	}
	field := p.fields()[0]
	var options []option
	for _, object := range p.Snapshot.List(kind, namespace) {
		priority, _ := parseAmount(object.Object["value"])
		options = append(options, option{object.GetName(), min(levenshtein.ComputeDistance(object.GetName(), tree.Text(p.get(field))), maxTypos+1), priority})
	}
	slices.SortStableFunc(options, func(a, b option) int {
		return cmp.Or(cmp.Compare(a.typos, b.typos), cmp.Compare(a.priority, b.priority))
	})
	for _, o := range options[:min(len(options), 4)] {
		if e := p.edit(); e.set(field, o.name) {
			remedies = append(remedies, e.remedy(cost)...)
		}
	}
	return remedies
}

// letKueueManage sets the switch of a Ray resource for which Kueue refuses it, or keeps a group's size.
func (p proposer) letKueueManage() []remedy {
	e := p.edit()
	switch {
	case p.failure.Rule == cause.QueueGroupsGrow:
		p.failure.Rule = cause.ImmutableField
		return p.keepRunningValues()
	case p.failure.Rule == cause.QueueNeedsShutdown && e.set(p.fields()[0], true):
		return e.remedy("the Ray cluster and its dashboard are deleted when the job ends")
	case p.failure.Rule == cause.QueueRefusesAutoscaling && e.set(p.fields()[0], false):
		return e.remedy("the Ray cluster keeps a fixed number of workers")
	}
	return nil
}
