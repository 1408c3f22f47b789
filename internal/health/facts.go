package health

import (
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/types"
)

// facts are what the watches show of a release. They hold no object, and last until one of the release's objects changes.
type facts struct {
	namespaceGone bool
	// revision and status are those of Helm's last record. The revision is 0 if there is none.
	revision int
	status   common.Status
	// unread says that an outline, or the first list of a kind, is still to come. unreadable says that no outline will.
	unread, unreadable bool
	workloads          []workloadFacts
	// pods have not finished and are not being deleted, and leaving ones are being deleted.
	pods, ready, leaving int
	// leftBy is when the last grace period of the leaving pods ends.
	leftBy time.Time

	interruptions interruptions
	cardHolders   cardHolders
	// provisional says that a watch that only a count needs has yet to list.
	provisional bool
}

// makingRoom is false of pods that stay for ever, as on a node that has died.
func (f *facts) makingRoom(now time.Time) bool {
	return f.leaving > 0 && now.Before(f.leftBy.Add(lapseTime))
}

// phase is how one workload is doing.
type phase int

const (
	ready phase = iota
	// idle has no pods, because the chart or an autoscaler wants it so.
	idle
	completed
	queued
	// starting is a fault once a pod has outlasted its patience.
	starting
	// unplaced has a pod that no node takes. That is a fault once it has lasted, where no node may come.
	unplaced
	// stalled lacks a pod, and has none on its way. Most controllers tell of a refusal only in an event, so this is its sign once it has lasted.
	stalled
	faulty
	// failed has ended, and will not try again.
	failed
	// off was scaled to zero, suspended or taken out of its queue.
	off
	gone
)

// workloadFacts are those of one object of the manifest.
type workloadFacts struct {
	ref
	uid   types.UID
	phase phase
	// what ends a sentence that begins with the object. It holds only counts, so viewers may see it.
	what string
	// since is when it began to wait for a pod, or when it ended. patience is how long it may be starting or stalled.
	since    time.Time
	patience time.Duration
	// pod is the one that has been unplaced for longest.
	pod types.UID
	// finishes is true of a Job and its like.
	finishes bool
	// assumed says that nobody saw its end: it is gone, and has a time to live.
	assumed bool
	// switchable says that a stop switches it off, and marked that a stop has. A stop may delete one that is deletable.
	switchable, marked, deletable bool
	// lowered says that an operation that failed has taken pods from it.
	lowered bool
	// inQueue says that it has a request with Kueue, and waitsForOwner that it lacks borrowed quota that was taken back.
	inQueue, waitsForOwner bool
	// crowdedOut says that it is unplaced only because others fill the nodes, after Berth's cohort has given it cards. That is a wait.
	crowdedOut bool
	// refusedByQuota says that it is faulty only because a ResourceQuota refuses a pod.
	refusedByQuota bool
}

func (w workloadFacts) in(phase phase, what string) workloadFacts {
	w.phase, w.what = phase, what
	return w
}

func (w workloadFacts) reason() string { return w.String() + " " + w.what }

// switchedOn is true of a workload that has pods or will make some, although a stop could prevent that.
func (w workloadFacts) switchedOn() bool {
	return w.switchable && w.phase != idle && w.phase != completed && w.phase != failed && w.phase != off && w.phase != gone
}
