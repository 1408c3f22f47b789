package grant

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/snapshot"
)

var (
	jobGroups = kueue.JobGroups()
	// ownerGroups are those through which Kueue follows an object's owners. Kubernetes' core group goes by its version.
	ownerGroups = append([]string{"v1", "apps", "leaderworkerset.x-k8s.io"}, jobGroups...)
)

func matchJobs(operations []admissionv1.OperationType) (matches []admissionv1.NamedRuleWithOperations) {
	for _, group := range jobGroups {
		matches = append(matches, match(operations, group, kueue.Jobs[group]...)...)
	}
	return matches
}

// mayHoldCards spares a Job that has no accelerator. The templates of other kinds lie too deep to tell.
func mayHoldCards(object string) string {
	return fmt.Sprintf(`(request.resource.group != 'batch' || %s)`, holdsCards("dyn("+object+").spec.template.spec"))
}

// isNew is also true of a Job that gets its first accelerator, since no rule has looked at it so far.
var isNew = variable("isNew", `oldObject == null || !`+mayHoldCards("oldObject"))

func suspended(object string) string {
	return fmt.Sprintf(`[%[1]s.?suspend, %[1]s.?runPolicy.?suspend, %[1]s.?rayClusterConfig.?suspend].exists(flag, flag.orValue(false) == true)`, "dyn("+object+").?spec")
}

var jobRule = bypassRule(rule{
	name: "berth-queue-jobs", instead: "leave that out",
	matches:   matchJobs(writing),
	when:      mayHoldCards("object"),
	variables: []admissionv1.Variable{isNew},
	refused: fmt.Sprintf(`%s.filter(key, %s && (variables.isNew || !%s)) + %s`, celList(workloadKeys), hasKey("object"), hasKey("oldObject"),
		onlyIf(fmt.Sprintf(`!(%[1]s in ['', '%[2]s']) && (variables.isNew || %[3]s != %[1]s)`, queueMark.on("object"), defaultQueue, queueMark.on("oldObject")), queueLabel)),
})

// Kueue gives a job's quota back as soon as the job is being deleted, and a finalizer would keep its pods beyond that.
var jobChangeRule = bypassRule(rule{
	name: "berth-queue-job-changes", instead: "leave that out",
	matches:   matchJobs(writing),
	when:      mayHoldCards("object") + " && " + untrusted,
	variables: []admissionv1.Variable{isNew},
	refused: onlyIf(`object.metadata.?finalizers.orValue([]).exists(name, variables.isNew || !(name in oldObject.metadata.?finalizers.orValue([])))`, "finalizers") + " + " +
		onlyIf(fmt.Sprintf(`oldObject != null && %s != '' && %s && !%s`, queueMark.on("oldObject"), suspended("oldObject"), suspended("object")), "suspend"),
})

// JudgesJob is true of a kind that Kueue admits whole, in a namespace that goes through the queue.
func (t Terms) JudgesJob(kind schema.GroupKind) bool {
	resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return t.Queued && slices.Contains(kueue.Jobs[resource.Group], resource.Resource)
}

// JudgeJob returns what the cluster refuses in an object of such a kind. old is nil for a new one.
func (t Terms) JudgeJob(object, old *unstructured.Unstructured) []Refusal {
	if !jobMayHoldCards(object) {
		return nil
	}
	if old == nil || !jobMayHoldCards(old) {
		old = &unstructured.Unstructured{}
	}
	refusals := t.judgeWorkloadKeys(&jobRule, object, old)
	if namesOtherQueue(object) && object.GetLabels()[queueLabel] != old.GetLabels()[queueLabel] {
		refusals = append(refusals, t.refuse(&jobRule, queueLabel, fieldOf(object, queueLabel)))
	}
	if slices.ContainsFunc(object.GetFinalizers(), func(name string) bool { return !slices.Contains(old.GetFinalizers(), name) }) {
		refusals = append(refusals, t.refuse(&jobChangeRule, "finalizers", "metadata.finalizers"))
	}
	return refusals
}

func jobMayHoldCards(object *unstructured.Unstructured) bool {
	if object.GroupVersionKind().Group != batchv1.GroupName {
		return true
	}
	job, err := snapshot.As[batchv1.Job](object)
	return err == nil && asksForCards(&job.Spec.Template.Spec)
}

// Kueue lets a job run under the admission of its owner, and never compares the two.
var jobOwnerRule = bypassRule(rule{
	name: "berth-queue-job-owners", instead: "write the owner instead",
	matches: matchJobs(writing),
	when:    fmt.Sprintf(`(%s || oldObject != null && %s) && %s && %s`, controlledFrom("object", ownerGroups), controlledFrom("oldObject", ownerGroups), mayHoldCards("object"), untrusted),
	refused: onlyIf(`oldObject == null || `+ownersChange+` || dyn(object).?spec != dyn(oldObject).?spec`, "a job that another workload owns"),
})

// Without a policy in the request, deleting a Job orphans its pods.
var deletionRule = bypassRule(rule{
	name: "berth-queue-deletions", instead: "delete it in the background or the foreground, with the grace period that it has",
	matches: slices.Concat(matchJobs(deleting), match(deleting, "", "pods"), match(creating, "", "pods/eviction")),
	when:    untrusted,
	variables: []admissionv1.Variable{
		variable("options", `request.operation == 'DELETE' ? dyn(request.options) : dyn(object).?deleteOptions.orValue({})`),
		variable("lingers", fmt.Sprintf(`variables.options.?gracePeriodSeconds.orValue(0) > %d && (oldObject == null || %s)`, longestGrace, holdsCards("dyn(oldObject).spec"))),
		variable("orphans", `(variables.options.?orphanDependents.orValue(false) ||
			variables.options.?propagationPolicy.orValue(request.resource.group == 'batch' && !has(variables.options.orphanDependents) ? 'Orphan' : '') == 'Orphan') && `+mayHoldCards("oldObject")),
	},
	refused: fmt.Sprintf(`request.resource.group == '' ? %s : %s`, onlyIf("variables.lingers", longGrace), onlyIf("variables.orphans", "orphaned pods")),
})
