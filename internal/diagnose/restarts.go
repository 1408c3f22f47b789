package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/report"
)

const (
	oomKilled = "OOMKilled"
	// loopRestarts tells a loop from a program that stumbled on its way up.
	loopRestarts = 3
)

// lastEnd is how the container last ended, or nil.
func (c container) lastEnd() *corev1.ContainerStateTerminated {
	return cmp.Or(c.status.State.Terminated, c.status.LastTerminationState.Terminated)
}

func describeEnd(end *corev1.ContainerStateTerminated) string {
	switch end.Reason {
	case oomKilled:
		return "was killed for want of memory"
	case "StartError", "ContainerCannotRun":
		return "could not be run: " + end.Message
	default:
		return fmt.Sprintf("exited with status %d", end.ExitCode)
	}
}

// assessRestarts is for a container that has ended before, and is not ready now.
func (a *assessment) assessRestarts(c container) {
	p, end := a.restartProblem(c), c.lastEnd()
	switch {
	case c.status.State.Running != nil:
		a.doing("%s was restarted, and is not ready yet", c)
	case end.Reason == oomKilled && c.status.RestartCount > 0:
		p.outlook = final
	case c.status.RestartCount >= loopRestarts && !end.FinishedAt.Time.Before(a.othersReadyAt(c.workload)) && !c.workload.kind.Finishes:
		p.outlook = needsChange
	default:
		a.doing("%s is about to be restarted", c)
	}
	if p.outlook == mayPass && c.status.RestartCount < loopRestarts {
		p.Severity = report.Warning
	}
	a.add(p)
}

// assessPastRestarts keeps in view a container that is up again after running out of memory.
func (a *assessment) assessPastRestarts(c container) {
	if end := c.status.LastTerminationState.Terminated; end != nil && end.Reason == oomKilled && c.status.State.Running != nil {
		p := a.restartProblem(c)
		p.Severity = report.Warning
		a.add(p)
	}
}

// othersReadyAt is when the last pod of another workload became ready. A crash before that may have been for want of it.
func (a *assessment) othersReadyAt(w *workload) (latest time.Time) {
	for _, other := range a.workloads {
		for _, pod := range other.Pods {
			if at := podCondition(pod, corev1.PodReady).LastTransitionTime.Time; other != w && podutil.IsPodReady(pod) && at.After(latest) {
				latest = at
			}
		}
	}
	return latest
}

func (a *assessment) restartProblem(c container) problem {
	var p problem
	end := c.lastEnd()
	if probe, failure := a.killingProbe(c); end.Reason == oomKilled {
		p = c.problem("run/out-of-memory", report.Error, fmt.Sprintf("%s ran out of memory", c))
		p.Fields, p.Help = c.memoryLimitField(), c.memoryHelp()
	} else if probe != "" {
		p = c.problem("run/probe-failed", report.Error, fmt.Sprintf("%s is restarted because it fails its %s probe", c, probe))
		p.Notes, p.Fields = []string{failure}, c.workload.containerField(c.Name, probe+"Probe")
		p.Help = "check the probe's port and path; a program that starts slowly needs a longer startup probe"
	} else {
		p = c.problem("run/crash-loop", report.Error, fmt.Sprintf("%s keeps ending", c))
		p.Help = "see the whole log of the run that ended"
		p.CommandLine = fmt.Sprintf("`berth logs %s --container %s --previous`", a.Name, c.Name)
	}
	p.Notes = append(p.Notes, fmt.Sprintf("after %s in pod %s, its last run %s", report.Count(int(c.status.RestartCount), "restart"), c.pod.Name, describeEnd(end)))
	p.at, p.log = end.StartedAt.Time, &stream{pod: c.pod, container: c.Name, previous: c.status.State.Terminated == nil}
	if end.StartedAt.Unix() <= 0 {
		p.at = end.FinishedAt.Time // It never started.
	}
	return p
}

// killingProbe is the probe for which the kubelet stopped the container. Startup probes also
// fail on the way to any crash, so a failure alone is no evidence.
func (a *assessment) killingProbe(c container) (probe, failure string) {
	for _, kind := range []string{"Liveness", "Startup"} {
		name := strings.ToLower(kind)
		killed := func(message string) bool { return strings.Contains(message, "failed "+name+" probe") }
		if slices.ContainsFunc(a.containerEvents(c.pod, c.Name, "Killing"), killed) {
			return name, a.probeFailure(c, kind)
		}
	}
	return "", ""
}

func (c container) memoryLimitField() []string {
	return c.workload.containerField(c.Name, "resources.limits[memory]")
}

func (c container) memoryHelp() string {
	if limit := c.Resources.Limits.Memory(); !limit.IsZero() {
		return fmt.Sprintf("raise its memory limit above %s, or make it use less", limit)
	}
	return "it has no memory limit, so its node ran short: request as much memory as it uses"
}
