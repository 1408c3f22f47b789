package grant

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/snapshot"
)

// These rules keep a tenant from running a pod on accelerators that Kueue has not admitted, or cannot take back.
// Go has those that a chart can break. The others are about requests that Helm does not send.

// BypassCode is the finding for all of them.
const BypassCode = "security/queue-bypass"

// longestGrace, in seconds, bounds how long a pod that is preempted keeps its cards.
const longestGrace = 3600

// untrusted leaves out Kueue, the controllers and the operators, which may patch a kind in every namespace, and the admins.
// It belongs in a rule's condition: the API server evaluates the variables again for the message, and has no authorizer then.
const untrusted = `!authorizer.group(request.resource.group).resource(request.resource.resource).check('patch').allowed() && ` + byTenant

var queueRules = []*rule{&podMarkRule, &gateRule, &podChangeRule, &jobRule, &jobChangeRule, &jobOwnerRule, &deletionRule, &uncountedRule, &kueueObjectRule}

// QueuePolicies serve the namespaces that have QueuedLabel.
func QueuePolicies() []Policy { return policiesOf(queueRules) }

func bypassRule(r rule) rule {
	r.code, r.label, r.problem = BypassCode, QueuedLabel, "would get round the queue of workspace WORKSPACE with WHAT"
	return r
}

func celList(entries []string) string { return "['" + strings.Join(entries, "', '") + "']" }

// onlyIf is CEL for a list that has a text, or nothing.
func onlyIf(condition, text string) string { return fmt.Sprintf(`(%s ? ['%s'] : [])`, condition, text) }

func controllers(object string) string {
	return object + `.metadata.?ownerReferences.orValue([]).filter(owner, owner.?controller.orValue(false))`
}

func controlledFrom(object string, groups []string) string {
	return fmt.Sprintf(`%s.exists(owner, owner.apiVersion.split('/')[0] in %s && owner.kind != 'CronJob')`, controllers(object), celList(groups))
}

// holdsCards is CEL for whether a pod's spec asks for an accelerator.
func holdsCards(spec string) string {
	return fmt.Sprintf(`%s.exists(names, names.exists(name, !name.matches('%s')))`, strings.ReplaceAll(asked, "object.spec", spec), open)
}

func asksForCards(spec *corev1.PodSpec) bool {
	for _, c := range snapshot.Containers(spec) {
		for _, amounts := range []corev1.ResourceList{c.Resources.Requests, c.Resources.Limits} {
			for name, amount := range amounts {
				if !amount.IsZero() && !open.MatchString(string(name)) {
					return true
				}
			}
		}
	}
	return false
}

// workloadKeys tie an object to a Workload that it did not get from Kueue. Even a pod with no card can end another's so.
var workloadKeys = []string{kueuePrefix + "pod-group-name", kueuePrefix + "prebuilt-workload-name", kueuePrefix + "elastic-job"}

func hasKey(object string) string {
	return fmt.Sprintf(`(key in %[1]s.metadata.?labels.orValue({}) || key in %[1]s.metadata.?annotations.orValue({}))`, object)
}

func (t Terms) judgeWorkloadKeys(by *rule, object, old metav1.Object) (refusals []Refusal) {
	for _, key := range workloadKeys {
		if field := fieldOf(object, key); field != "" && (old == nil || fieldOf(old, key) == "") {
			refusals = append(refusals, t.refuse(by, key, field))
		}
	}
	return refusals
}

// fieldOf is the path of a label or an annotation, or "" if the object has neither.
func fieldOf(object metav1.Object, key string) string {
	if _, labelled := object.GetLabels()[key]; labelled {
		return "metadata.labels[" + key + "]"
	}
	if _, annotated := object.GetAnnotations()[key]; annotated {
		return "metadata.annotations[" + key + "]"
	}
	return ""
}

var (
	// plainParents leave a pod to be admitted by itself. Kueue ungates a StatefulSet's pods in a rollout, admitted or not.
	plainParents = []string{"", "deployment", berthAsParent}
	longGrace    = fmt.Sprintf("a grace period of more than %d seconds", longestGrace)
)

var podMarkRule = bypassRule(rule{
	name: "berth-queue-marks", instead: "leave that out",
	matches: match(creating, "", "pods"),
	refused: fmt.Sprintf(`%s.filter(key, %s) + (%s ? %s + %s + %s : [])`, celList(workloadKeys), hasKey("object"), holdsCards("object.spec"),
		onlyIf(fmt.Sprintf(`!(%s in ['', '%s'])`, queueMark.on("object"), defaultQueue), queueLabel),
		onlyIf(fmt.Sprintf(`!(%s in %s)`, parentMark.on("object"), celList(plainParents)), parentAnnotation),
		onlyIf(fmt.Sprintf(`object.spec.?terminationGracePeriodSeconds.orValue(0) > %d`, longestGrace), longGrace)),
})

func (t Terms) judgeQueuedPod(pod *corev1.Pod) []Refusal {
	refusals := t.judgeWorkloadKeys(&podMarkRule, pod, nil)
	refuseIf := func(refused bool, what, field string) {
		if refused {
			refusals = append(refusals, t.refuse(&podMarkRule, what, field))
		}
	}
	// Kubernetes itself refuses a node's name in a pod that Kueue has gated. Without its grant, that is reported already.
	refuseIf(pod.Spec.NodeName != "" && t.NodeName && !ownedByJob(pod), "nodeName", "spec.nodeName")
	if asksForCards(&pod.Spec) {
		grace := pod.Spec.TerminationGracePeriodSeconds
		refuseIf(namesOtherQueue(pod), queueLabel, fieldOf(pod, queueLabel))
		refuseIf(!slices.Contains(plainParents, pod.Annotations[parentAnnotation]), parentAnnotation, fieldOf(pod, parentAnnotation))
		refuseIf(grace != nil && *grace > longestGrace, longGrace, "spec.terminationGracePeriodSeconds")
	}
	return refusals
}

func namesOtherQueue(object metav1.Object) bool {
	name := object.GetLabels()[queueLabel]
	return name != "" && name != defaultQueue
}

func ownedByJob(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && slices.Contains(jobGroups, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group)
}

func gated(object string) string {
	return fmt.Sprintf(`%s.spec.?schedulingGates.orValue([]).exists(gate, gate.name == '%s')`, object, admissionGate)
}

// Kueue gates every pod but those of a job that it admits whole, and it believes whatever owner a pod names.
// A check sends a job's pod as a dry run, with the tenant's token.
var gateRule = bypassRule(rule{
	name: "berth-queue-gates", instead: "only a job's controller can make such a pod",
	matches: match(creating, "", "pods"),
	when: fmt.Sprintf(`!(%s && %s == 'true' && %s != '') && %s && (!%s || !request.?dryRun.orValue(false) && %s)`,
		gated("object"), managedMark.on("object"), queueMark.on("object"), holdsCards("object.spec"), controlledFrom("object", jobGroups), untrusted),
	refused: `['a pod that Kueue does not hold back']`,
})

// changedKeys is CEL for the labels or annotations that an update adds, changes or removes.
func changedKeys(part string) string {
	now, was := "object.metadata.?"+part+".orValue({})", "oldObject.metadata.?"+part+".orValue({})"
	return fmt.Sprintf(`(%[1]s.filter(key, !(key in %[2]s)) + %[2]s.filter(key, !(key in %[1]s) || %[1]s[key] != %[2]s[key]))`, now, was)
}

const ownersChange = `object.metadata.?ownerReferences.orValue([]) != oldObject.metadata.?ownerReferences.orValue([])`

// A job's controller lets go of a pod whose labels no longer match, and that pod then outlives the job's admission.
var podChangeRule = bypassRule(rule{
	name: "berth-queue-pod-changes", instead: "leave that as it is",
	matches: match(updating, "", "pods"),
	when:    untrusted,
	variables: []admissionv1.Variable{
		variable("labels", changedKeys("labels")),
		variable("changed", `variables.labels + `+changedKeys("annotations")),
		variable("ofJobs", onlyIf(ownersChange, "ownerReferences")+` + variables.labels.filter(key, key in oldObject.metadata.?labels.orValue({}))`),
	},
	refused: fmt.Sprintf(`%s ? variables.changed.filter(key, key.startsWith('%s')) + %s + %s + (%s ? variables.ofJobs : []) : variables.changed.filter(key, key in %s)`,
		holdsCards("object.spec"), kueuePrefix,
		onlyIf(gated("oldObject")+" && !"+gated("object"), "schedulingGates"),
		onlyIf(fmt.Sprintf(`!has(object.metadata.deletionTimestamp) && '%[1]s' in oldObject.metadata.?finalizers.orValue([]) &&
			!('%[1]s' in object.metadata.?finalizers.orValue([]))`, managedLabel), "finalizers"),
		controlledFrom("oldObject", jobGroups), celList(workloadKeys)),
})

// A grant of these kinds, or a role that an admin gathers, would otherwise let a tenant admit itself.
var kueueObjectRule = bypassRule(rule{
	name: "berth-queue-objects", instead: "ask an admin",
	matches: match(append(slices.Clone(writing), admissionv1.Delete), "kueue.x-k8s.io", "*/*"),
	when:    untrusted,
	refused: `['a change to ' + request.resource.resource]`,
})
