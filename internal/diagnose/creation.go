package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

var (
	// refusalPrefix ends where the cause begins. What comes before it names a pod that never was.
	refusalPrefix = regexp.MustCompile(`^.*?(pods|persistentvolumeclaims) "[^"]*" is forbidden: `)
	exceededQuota = regexp.MustCompile(`exceeded quota: ([^,]+), requested: (\S+), used: `)
	limitRange    = regexp.MustCompile(`(maximum|minimum) \S+ usage per |limit to request ratio|must be less than or equal to \S+ limit`)
	// notGranted is how Berth's own admission policies answer.
	notGranted = regexp.MustCompile(`Policy 'berth-[^']+' .*denied request: it (.*); an admin can run: (.*)`)
	// lastingRefusal matches decisions, as opposed to a webhook or a database that did not answer.
	lastingRefusal = regexp.MustCompile(`is forbidden|is invalid|denied the request`)
)

// assessCreation explains pods that their controller could not create.
func (a *assessment) assessCreation(w *workload) {
	p := problem{Finding: w.finding("run/refused", report.Error, fmt.Sprintf("the cluster refuses the pods of %s", w.object)), outlook: needsChange}
	message := w.Refusal
	if event := a.event(w.Creator, "FailedCreate", "SuccessfulCreate"); event != nil && event.Reason == "FailedCreate" && w.lacksPods() {
		message, p.at = event.Message, lastSeen(event)
	}
	if message == "" {
		return
	}
	p.Notes, p.Help = []string{refusalPrefix.ReplaceAllString(message, "")}, "change what the refusal names; `berth check` finds the value"
	switch {
	case exceededQuota.MatchString(message):
		if !a.explainQuota(&p, w, exceededQuota.FindStringSubmatch(message)) {
			a.doing("the quota has room again, and %s is about to retry", w.object)
			return
		}
	case notGranted.MatchString(message):
		parts := notGranted.FindStringSubmatch(message)
		p.Notes, p.Help = []string{"each pod " + parts[1]}, fmt.Sprintf("change the values, or have an admin run `%s`", parts[2])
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

func (w *workload) lacksPods() bool {
	if w.is("Deployment") || w.is("ReplicaSet") {
		return w.Refusal != ""
	}
	present := slices.DeleteFunc(w.allPods(), func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed })
	return (!w.Done || w.kind.Deferred) && len(present) < int(w.Wanted)
}

// explainQuota measures a refusal against the quota as it is now, since controllers retry ever more
// seldom. It reports whether the refusal still holds.
func (a *assessment) explainQuota(p *problem, w *workload, match []string) bool {
	p.Code, p.Message = "run/quota", fmt.Sprintf("ResourceQuota %s has no room for a pod of %s", match[1], w.object)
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
