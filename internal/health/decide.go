package health

import (
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
)

const (
	// placeTime lets another pod leave, or a volume be made, before a pod without a node counts as a fault.
	placeTime = 5 * time.Second
	// vacatedTime is how long the scheduler may take to try a pod again. It backs off for up to ten seconds.
	vacatedTime = 15 * time.Second
	// nodeTime is how long the cluster autoscaler waits for a node by default.
	nodeTime = 15 * time.Minute
)

// situation is all that a decision rests on besides the facts.
type situation struct {
	status instance.Status
	// action is the operation that Berth is running, or "".
	action instance.Kind
	// stopped says that a stop has come, and no start has succeeded since.
	stopped bool
	// nodeMayCome has the unplaced pods for which an autoscaler may add a node.
	nodeMayCome map[types.UID]bool
	// vacating says that some pod of the cluster is about to free accelerators, or has just done so.
	vacating bool
	// now is the time up to which the facts are known to hold.
	now time.Time
}

// verdict is a state, and what its readers need to know of how it came about.
type verdict struct {
	state          instance.HealthState
	reason         string
	unfinishedJobs int
	// ended are the Jobs that make the release completed, or whose failure makes it degraded.
	ended []workloadFacts
	// timed says that the state may change although nothing happens.
	timed bool
	// lacksNodes says that it is degraded only by pods that no node takes.
	lacksNodes bool
	// restarted says that something has switched on what a stop switched off.
	restarted bool
}

// decide is the one place that says what state an instance is in. It does no I/O.
func decide(f *facts, s situation) verdict {
	v := judgeRelease(f, s)
	underWay := v.state == instance.Progressing || v.state == instance.HealthQueued || v.state == instance.Degraded
	if s.action != "" && !f.namespaceGone && (!underWay || s.action == instance.Stop || s.action == instance.Uninstall) {
		v.state, v.reason, v.ended = instance.Progressing, fmt.Sprintf("its %s is under way", s.action), nil
	}
	for _, w := range f.workloads {
		if w.finishes && slices.Contains([]phase{ready, queued, starting, unplaced, stalled, faulty}, w.phase) {
			v.unfinishedJobs++
		}
	}
	return v
}

func judgeRelease(f *facts, s situation) verdict {
	switch {
	case f.namespaceGone:
		return verdict{state: instance.Missing, reason: "its namespace is gone"}
	case f.revision == 0:
		return verdict{state: instance.Missing, reason: "Helm has no record of it"}
	case f.status == common.StatusUninstalled:
		return verdict{state: instance.Missing, reason: "it was uninstalled with Helm"}
	case f.unreadable:
		return verdict{state: instance.Unknown, reason: fmt.Sprintf("Helm's record of revision %d cannot be read", f.revision)}
	case f.unread:
		return verdict{state: instance.Unknown, reason: fmt.Sprintf("Berth has yet to read revision %d and its workloads", f.revision)}
	case len(f.workloads) > 0 && every(f.workloads, func(w workloadFacts) bool { return w.phase == gone && (!s.stopped || !w.deletable) }):
		if f.status == common.StatusPendingInstall {
			return verdict{state: instance.Progressing, reason: "Helm has yet to create its workloads"}
		}
		return verdict{state: instance.Missing, reason: reasonOf(f.workloads)}
	case s.stopped && !slices.ContainsFunc(f.workloads, workloadFacts.switchedOn):
		return judgeStopped(f, s.now)
	}
	v := judgeWorkloads(f, s)
	// A stop leaves no mark on a custom resource whose switch the cluster ignores, and one that failed has not come to every object.
	v.restarted = s.stopped && slices.ContainsFunc(f.workloads, func(w workloadFacts) bool {
		return w.switchedOn() && (w.marked || s.status == instance.Stopped && !clustercache.IsCustom(w.groupKind()))
	})
	switch {
	case v.restarted && v.state == instance.Healthy:
		v.reason = "it was stopped, and has been switched on again beside Berth"
	case s.status == instance.Stopped && !v.restarted:
		return judgeStopped(f, s.now)
	}
	return v
}

func judgeStopped(f *facts, now time.Time) verdict {
	switch {
	case f.pods == 0 && f.makingRoom(now):
		return verdict{state: instance.Progressing, reason: "it was stopped, and waits for " + report.Count(f.leaving, "pod") + " to end", timed: true}
	case f.pods+f.leaving > 0:
		return verdict{state: instance.Degraded, reason: "it was stopped, but still has " + report.Count(f.pods+f.leaving, "pod")}
	}
	return verdict{state: instance.HealthStopped}
}

func judgeWorkloads(f *facts, s situation) (v verdict) {
	byState := map[instance.HealthState][]workloadFacts{}
	for _, w := range f.workloads {
		state := stateOf(w, f, s)
		byState[state] = append(byState[state], w)
		v.timed = v.timed || w.phase == unplaced || w.patience > 0 && state == instance.Progressing
		if w.phase == failed && w.finishes && state == instance.Degraded {
			v.ended = append(v.ended, w)
		}
	}
	if f.interruptions.waits && len(byState[instance.Degraded]) == 0 {
		v.state, v.reason = instance.HealthQueued, f.interruptions.why()
		return v
	}
	for _, state := range []instance.HealthState{instance.Degraded, instance.Progressing, instance.HealthQueued} {
		if len(byState[state]) > 0 {
			v.state, v.reason = state, reasonOf(byState[state])
			v.lacksNodes = state == instance.Degraded && every(byState[state], func(w workloadFacts) bool { return w.phase == unplaced })
			if len(v.ended) > 0 {
				v.reason = reasonOf(v.ended)
			}
			return v
		}
	}
	if v.state = instance.Healthy; len(f.workloads) > 0 && len(byState[instance.Completed]) == len(f.workloads) {
		v.state, v.ended = instance.Completed, f.workloads
		if unseen := slices.DeleteFunc(slices.Clone(v.ended), func(w workloadFacts) bool { return !w.assumed }); len(unseen) > 0 {
			v.reason = reasonOf(unseen)
		}
	}
	return v
}

// stateOf leaves it to a running operation to say that it has waited long enough.
func stateOf(w workloadFacts, f *facts, s situation) instance.HealthState {
	waited, patient := s.now.Sub(w.since), s.action != ""
	switch w.phase {
	case ready, idle:
		return instance.Healthy
	case completed:
		return instance.Completed
	case queued:
		return instance.HealthQueued
	case starting:
		// A pod may be not ready only because it needs one that was interrupted.
		patient = patient || f.interruptions.waits || w.patience == 0 || waited < w.patience
	case unplaced:
		patient = patient || f.makingRoom(s.now) || w.inQueue && s.vacating || waited < placeTime || s.nodeMayCome[w.pod] && waited < nodeTime
	case stalled:
		patient = patient || waited < w.patience
	case gone:
		patient = patient || f.status == common.StatusPendingInstall
	case faulty, failed:
		patient = false
	}
	switch {
	case patient:
		return instance.Progressing
	case w.phase == unplaced && w.crowdedOut:
		return instance.HealthQueued
	}
	return instance.Degraded
}

func reasonOf(workloads []workloadFacts) string {
	if more := len(workloads) - 1; more > 0 {
		return fmt.Sprintf("%s (and %s)", workloads[0].reason(), report.Count(more, "more workload"))
	}
	return workloads[0].reason()
}

func every[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

func (v verdict) assumed() bool {
	return slices.ContainsFunc(v.ended, func(w workloadFacts) bool { return w.assumed })
}

// agrees reports whether a verdict is what the last change of an instance's row leads one to expect.
// One that is not may come from watches that lag behind the row.
func agrees(v verdict, f *facts, row instance.InstanceSummary) bool {
	switch {
	case row.Busy():
		return v.state != instance.Missing
	case row.Status == instance.Uninstalled:
		return v.state == instance.Missing
	case f.revision < row.Revision || f.status.IsPending() != row.Status.Pending() || v.state == instance.Unknown:
		return false
	case row.Status == instance.Deployed:
		return v.state == instance.Healthy || v.state == instance.HealthQueued || v.state == instance.Completed && !v.assumed()
	case row.Status == instance.Stopped:
		return v.state == instance.HealthStopped
	case row.Status == instance.Failed:
		return v.state == instance.Degraded || v.state == instance.Missing && row.Revision == 0
	}
	return true
}
