package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
	model "github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/apps"
)

var (
	// refusalPrefix ends where the cause begins. What comes before it names a pod that never was.
	refusalPrefix = regexp.MustCompile(`(?s)^.*?[a-z] "[^"]*" is forbidden: `)
	refusedKind   = regexp.MustCompile(`([a-z]+)[a-z0-9.]* "[^"]*" is forbidden: `)
	exceededQuota = regexp.MustCompile(`exceeded quota: ([^,]+), requested: (\S+), used: `)
	limitRange    = regexp.MustCompile(`(maximum|minimum) \S+ usage per |limit to request ratio|must be less than or equal to \S+ limit`)
	// notGranted is how Berth's own admission policies answer.
	notGranted = regexp.MustCompile(`Policy 'berth-[^']+' .*denied request: it (.*); an admin can run: (.*)`)
	// lastingRefusal matches decisions, as opposed to a webhook or a database that did not answer.
	lastingRefusal = regexp.MustCompile(`is forbidden|is invalid|denied the request|template.*not found`)
	// These are the reasons of events, as controllers and operators spell them.
	creationReason = regexp.MustCompile(`^(FailedCreate\w*|FailedToCreate\w+|\w+CreationFailed|SuccessfulCreate\w*|Created\w*Pod)$`)
	invalidReason  = regexp.MustCompile(`^Invalid\w+(Spec|Metadata)$`)
)

// assessCreation explains pods that their controller or operator could not create, and what an operator needs before them.
func (a *assessment) assessCreation(w *workload) {
	a.assessMaker(w, w.Status, w.kind)
	for _, part := range w.parts {
		// A ReplicaSet is judged through its Deployment, which knows the old ones.
		if !w.Done && part.GetDeletionTimestamp() == nil && part.Failure == "" && part.Creator != w.Creator && part.kind != apps.ReplicaSet {
			part.Creator = cmp.Or(part.Creator, part.GetUID())
			a.assessMaker(w, part.Status, part.kind)
		}
	}
	if w.Creator != w.uid && w.kind.Custom() {
		a.assessMaker(w, model.Status{Creator: w.uid, Done: w.Done, Wanted: w.Wanted, Pods: w.Pods}, w.kind)
	}
}

// assessMaker goes by the latest event of one maker of pods, as long as it has too few.
func (a *assessment) assessMaker(w *workload, maker model.Status, kind *model.Kind) {
	p := problem{Finding: w.finding("run/refused", report.Error, fmt.Sprintf("the cluster refuses the pods of %s", w.object)), outlook: needsChange}
	message, what := maker.Refusal, "a pod"
	p.Help, p.CommandLine = "change what the refusal names", "`berth check` finds the value"
	switch event := a.creationEvent(maker.Creator); {
	case event == nil, event.Type != corev1.EventTypeWarning:
	case invalidReason.MatchString(event.Reason):
		if !maker.Done && !lastSeen(event).Before(a.Info.LastDeployed.Truncate(time.Second)) {
			p.Message, p.Notes, p.at = fmt.Sprintf("its operator refuses %s", w.object), []string{event.Message}, lastSeen(event)
			a.add(p)
			return
		}
	case lacksPods(maker, kind):
		if p.at = lastSeen(event); message == "" || !kind.Custom() {
			message = event.Message
		}
	}
	if made := refusedKind.FindStringSubmatch(message); kind.Custom() && made != nil && made[1] != "pods" {
		p.Message, what = fmt.Sprintf("the cluster refuses the %s that the operator makes for %s", made[1], w.object), "the "+made[1]
	}
	if message != "" {
		p.Notes = []string{refusalPrefix.ReplaceAllString(message, "")}
		a.explainRefusal(p, w, what, message)
	}
}

// creationEvent is the newest that tells of a success or a failure in making something, or nil.
func (o *observation) creationEvent(maker types.UID) *corev1.Event {
	for _, event := range o.eventsOf[maker] {
		// KubeRay gives a mere warning the reason of a refusal.
		if creationReason.MatchString(event.Reason) || invalidReason.MatchString(event.Reason) && !strings.Contains(event.Message, "spec warning") {
			return event
		}
	}
	return nil
}

// explainRefusal adds a problem with the cause that the API server has given for refusing what, such as "a pod".
func (a *assessment) explainRefusal(p problem, w *workload, what, message string) {
	switch {
	case exceededQuota.MatchString(message):
		if !a.explainQuota(&p, w, what, exceededQuota.FindStringSubmatch(message)) {
			a.doing("the quota has room again, and %s is about to retry", w.object)
			return
		}
	case notGranted.MatchString(message):
		parts := notGranted.FindStringSubmatch(message)
		subject := "it "
		if what == "a pod" {
			subject = "each pod "
		}
		p.Notes, p.Help = []string{subject + parts[1]}, "change the values, or ask an admin to allow it for the workspace"
		p.CommandLine = "have an admin run `" + parts[2] + "`"
	case limitRange.MatchString(message):
		p.Code, p.Message = "run/limits", fmt.Sprintf("the namespace's limits refuse the pods of %s", w.object)
		for _, container := range w.containers() {
			p.Fields = append(p.Fields, container.Resources.String())
		}
		p.Help = "keep requests and limits within the LimitRange, whose defaults fill in what the chart leaves out"
	case !lastingRefusal.MatchString(message):
		p.outlook = mayPass
	}
	a.add(p)
}

func lacksPods(maker model.Status, kind *model.Kind) bool {
	switch {
	case kind == apps.Deployment, kind == apps.ReplicaSet:
		return maker.Refusal != ""
	case kind.Status == nil:
		return !maker.Done
	}
	present := slices.DeleteFunc(slices.Concat(maker.Pods, maker.OldPods), func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed })
	return maker.Refusal != "" || (!maker.Done || kind.Deferred) && !maker.Suspended && len(present) < int(maker.Wanted)
}

// explainQuota measures a refusal against the quota as it is now, since controllers retry ever more
// seldom. It reports whether the refusal still holds.
func (a *assessment) explainQuota(p *problem, w *workload, what string, match []string) bool {
	p.Code, p.Message = "run/quota", fmt.Sprintf("ResourceQuota %s has no room for %s of %s", match[1], what, w.object)
	p.Help = "ask for less, stop something else, or ask an admin for more quota"
	if len(w.OldPods) > 0 {
		p.Help = "let the old pods stop first, ask for less, or ask an admin for more quota"
	}
	quota := named(a.quotas, w.namespace, match[1])
	if quota == nil {
		return a.refused.Has("ResourceQuota")
	}
	for request := range strings.SplitSeq(match[2], ",") {
		key, amount, _ := strings.Cut(request, "=")
		if shortfall, short := shortfallOf(quota, corev1.ResourceName(key), amount); short {
			p.Shortfalls = append(p.Shortfalls, shortfall)
			p.Fields = append(p.Fields, w.quotaFields(key)...)
		}
	}
	return len(p.Shortfalls) > 0
}

func shortfallOf(quota *corev1.ResourceQuota, key corev1.ResourceName, amount string) (report.Shortfall, bool) {
	needed, err := resource.ParseQuantity(amount)
	hard, limited := quota.Status.Hard[key]
	free := hard.DeepCopy()
	if free.Sub(quota.Status.Used[key]); free.Sign() < 0 {
		free.Set(0)
	}
	shortfall := report.Shortfall{Holder: "ResourceQuota " + quota.Name, Resource: string(key), Needed: wording.Quantity(key, needed), Free: wording.Quantity(key, free)}
	return shortfall, err == nil && limited && needed.Cmp(free) > 0
}

func (w *workload) quotaFields(key string) []string {
	if name, ok := strings.CutPrefix(key, "limits."); ok {
		return w.resourceFields("limits", name)
	}
	return w.resourceFields("requests", strings.TrimPrefix(key, "requests."))
}
