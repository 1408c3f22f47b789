package diagnose

import (
	"fmt"
	"slices"
	"time"

	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/report"
)

// outlook is whether a problem can pass while nobody acts.
type outlook int

const (
	// mayPass is retried with some hope, as a pull from a busy registry is.
	mayPass outlook = iota
	// needsAutoscaler is needsNode on a cluster that may have an autoscaler that Berth cannot see.
	needsAutoscaler
	// needsChange lasts unless something else in the namespace changes, as when an old pod frees quota.
	needsChange
	// needsNode is needsChange, where room may also be freed in other namespaces.
	needsNode
	// final lasts whatever else happens.
	final
	// certain is final, and counts however old it is.
	certain
)

// problem is a finding, with what is needed to judge an operation by it.
type problem struct {
	report.Finding
	outlook outlook
	// at is when the evidence arose. What is older than the revision may be just what it mends.
	at time.Time
	// log is the output that explains it, if any.
	log *stream
}

func (p problem) key() string {
	return fmt.Sprint(p.Code, p.Object.Namespace, p.Object, p.Container)
}

// needsRoom is true of a problem that counts only while nothing else moves.
func (p problem) needsRoom() bool { return p.outlook != mayPass && p.outlook < final }

// assessment is all that can be said of an observation.
type assessment struct {
	*observation
	problems []problem
	// activity is what is under way by itself, such as a pull.
	activity []string
	// remarks are findings about no one object.
	remarks []report.Finding
}

func assess(o *observation) *assessment {
	a := &assessment{observation: o}
	for _, p := range o.removed {
		a.add(p)
	}
	for _, c := range o.releaseClaims() {
		a.assessClaim(c)
	}
	for _, w := range o.workloads {
		a.assessWorkload(w)
	}
	a.assessHooks()
	return a
}

// add keeps one problem for each cause, however many pods it hits: the gravest.
func (a *assessment) add(p problem) {
	p.Notes = slices.DeleteFunc(p.Notes, func(note string) bool { return note == "" })
	for i, note := range p.Notes {
		p.Notes[i] = a.inWords(note)
	}
	i := slices.IndexFunc(a.problems, func(other problem) bool { return other.key() == p.key() })
	if i < 0 {
		a.problems = append(a.problems, p)
	} else if p.outlook > a.problems[i].outlook || p.Severity == report.Error && a.problems[i].Severity != report.Error {
		a.problems[i] = p
	}
}

// inWords is what Helm or the cluster has said, with no secret, no command and nothing of Go's.
func (a *assessment) inWords(text string) string {
	text, _ = grant.CutCommand(runtimeChain.ReplaceAllString(a.secrets.Text(text), ""))
	return fault.Reword(text)
}

func (a *assessment) doing(format string, args ...any) {
	a.activity = append(a.activity, fmt.Sprintf(format, args...))
}

func (a *assessment) assessWorkload(w *workload) {
	problems, activity := len(a.problems), len(a.activity)
	if w.Failure != "" {
		a.assessFailure(w)
	} else {
		a.assessQueue(w)
		a.assessCreation(w)
		for _, pod := range w.Pods {
			a.assessPod(w, pod)
		}
		a.assessInterruption(w, problems)
	}
	a.assessPreemption(w)
	// The release runs whatever becomes of a CronJob's run or a test.
	if !w.awaited() {
		a.activity = a.activity[:activity]
		for i := problems; i < len(a.problems); i++ {
			a.problems[i].Severity, a.problems[i].outlook = report.Warning, mayPass
		}
	}
}

func (w *workload) awaited() bool {
	return !w.kind.Deferred && (w.hook == nil || !isTest(w.hook))
}

func isTest(hook *release.Hook) bool { return slices.Contains(hook.Events, release.HookTest) }

// assessFailure explains a workload that has given up, by its last attempt.
func (a *assessment) assessFailure(w *workload) {
	p := w.failure(w.Failure)
	if !w.builtIn() {
		// Its operator may not have seen the new spec yet.
		p.outlook, p.at = final, w.seenAt
	}
	pods := w.Pods
	if failed := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodFailed }); len(failed) > 0 {
		pods = failed
	}
	if len(pods) > 0 {
		p.explainEnd(w, slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
	} else if event := a.event(w.Creator, "FailedCreate"); event != nil {
		p.Notes = append(p.Notes, event.Message)
	} else if policy, _, _ := unstructured.NestedString(w.Object, "spec", "template", "spec", "restartPolicy"); policy == string(corev1.RestartPolicyOnFailure) {
		p.Notes = append(p.Notes, "its pod was deleted, and the log with it, as Kubernetes does when the restart policy is OnFailure")
		p.Help = "deploy again and follow its log, or set its restart policy to Never, which keeps a failed pod"
	}
	a.add(p)
}

func (d declared) failure(why string) problem {
	p := problem{Finding: d.finding("run/job-failed", report.Error, fmt.Sprintf("%s failed", d.object)), outlook: certain}
	if d.hook != nil {
		p.Code, p.Message = "run/hook-failed", fmt.Sprintf("the hook %s failed", d.object)
	}
	p.Notes, p.Help = []string{why}, "mend what its log shows, and deploy again"
	return p
}

func (p *problem) explainEnd(w *workload, pod *corev1.Pod) {
	p.Notes = append(p.Notes, pod.Status.Message)
	for _, c := range containersOf(w, pod) {
		if end := c.status.State.Terminated; end != nil && end.ExitCode != 0 {
			p.Container, p.log = c.Name, &stream{pod: pod, container: c.Name}
			p.Notes = append(p.Notes, fmt.Sprintf("container %s of pod %s %s", c.Name, pod.Name, describeEnd(end)))
			if outOfMemory(end) {
				p.Fields, p.Help = c.memoryLimitField(), c.memoryHelp()
			}
			return
		}
	}
}

// assessHooks reports the failed hooks that have left nothing behind to look at.
func (a *assessment) assessHooks() {
	for _, d := range a.objects {
		if d.hook == nil || isTest(d.hook) || d.hook.LastRun.Phase != release.HookPhaseFailed {
			continue
		}
		if !slices.ContainsFunc(a.problems, func(p problem) bool { return *p.Object == d.object && p.Severity == report.Error }) {
			p := problem{Finding: d.finding("run/hook-failed", report.Error, fmt.Sprintf("the hook %s failed", d.object)), outlook: final, at: d.hook.LastRun.CompletedAt}
			p.Notes, p.Help = []string{a.Info.Description}, "deploy again, and follow the hook's log while it runs"
			a.add(p)
		}
	}
}
