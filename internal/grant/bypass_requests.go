package grant

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
)

// A container that states only a limit requests that much. But in a job's template, Kueue puts a LimitRange's default
// request first. It then never admits a job whose limit is below that, and counts too few of an accelerator.

const jobRequestsName = "berth-queue-job-requests"

// jobRequests writes into a new Job what its pods will request anyway.
func jobRequests() Mutation {
	var patches []string
	for _, list := range []string{"containers", "initContainers"} {
		patches = append(patches, fmt.Sprintf(`object.spec.template.spec.?%[1]s.orValue([]).transformList(i, c, c.?resources.?limits.hasValue(),
			(has(c.resources.requests) ? [] : [JSONPatch{op: 'add', path: %[2]s, value: {}}]) +
			c.resources.limits.transformList(name, amount, !c.resources.?requests[?name].hasValue(),
				JSONPatch{op: 'add', path: %[2]s + '/' + jsonpatch.escapeKey(name), value: string(amount)})).flatten()`,
			list, `'/spec/template/spec/`+list+`/' + string(i) + '/resources/requests'`))
	}
	return mutation(rule{name: jobRequestsName, label: CohortLabel, matches: match(creating, "batch", "jobs")}, strings.Join(patches, " + "))
}

// Kueue writes a Workload for every kind, with the templates as the job has them.
var uncountedRule = bypassRule(rule{
	name: "berth-queue-requests", instead: "state a request beside the limit",
	matches:   match(writing, "kueue.x-k8s.io", "workloads"),
	paramKind: &admissionv1.ParamKind{APIVersion: "v1", Kind: "LimitRange"},
	when:      `oldObject == null || oldObject.spec.podSets != object.spec.podSets`,
	refused: fmt.Sprintf(`object.spec.podSets.map(set, (set.template.spec.containers + set.template.spec.?initContainers.orValue([])).map(c,
			c.?resources.?limits.orValue({}).filter(name, !name.matches('%s') && string(c.resources.limits[name]) != '0' &&
				!c.resources.?requests[?name].hasValue() && params.spec.limits.exists(item, item.?defaultRequest[?name].hasValue())))
			.filter(names, size(names) > 0)).filter(lists, size(lists) > 0).map(lists, '%s' + lists[0][0])`, open, limitAlone),
})

const limitAlone = "a limit and no request of "

// JudgeRequests returns what the cluster refuses in a container of a Workload, in a namespace that has these default requests.
func (t Terms) JudgeRequests(resources corev1.ResourceRequirements, defaults corev1.ResourceList) (refusals []Refusal) {
	for name, limit := range resources.Limits {
		_, requested := resources.Requests[name]
		if _, defaulted := defaults[name]; t.Queued && defaulted && !requested && !limit.IsZero() && !open.MatchString(string(name)) {
			refusals = append(refusals, t.refuse(&uncountedRule, limitAlone+string(name), string(name)))
		}
	}
	return refusals
}
