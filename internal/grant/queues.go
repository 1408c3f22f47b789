package grant

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// QueuePriorityLabel names a WorkloadPriorityClass, by which Kueue orders a queue and preempts.
const QueuePriorityLabel = "kueue.x-k8s.io/priority-class"

// Kueue reads the label on every kind that it manages, and an admin may have it manage any.
var queuePriorityRule = rule{
	name: "berth-queue-priorities", code: PriorityCode,
	problem: "names Kueue's priority class WHAT, which workspace WORKSPACE was not granted", instead: "leave the label " + QueuePriorityLabel + " out",
	command:   "berth workspace grant WORKSPACE --priority-class WHAT",
	matches:   match(writing, "*", "*"),
	labelled:  QueuePriorityLabel,
	when:      fmt.Sprintf(`%[1]s != '' && (oldObject == null || %[2]s != %[1]s)`, queuePriorityOf("object"), queuePriorityOf("oldObject")),
	variables: []admissionv1.Variable{variable("granted", granted("priority-classes"))},
	refused:   `[` + queuePriorityOf("object") + `].filter(class, !(class in variables.granted || '*' in variables.granted))`,
}

func queuePriorityOf(object string) string {
	return fmt.Sprintf(`string(%s.metadata.?labels[?'%s'].orValue(''))`, object, QueuePriorityLabel)
}

// JudgeLabels returns what the cluster refuses in the labels of an object of any kind. old are those that it had.
func (t Terms) JudgeLabels(labels, old map[string]string) []Refusal {
	class := labels[QueuePriorityLabel]
	if class == "" || class == old[QueuePriorityLabel] || allows(t.PriorityClasses, class) {
		return nil
	}
	return []Refusal{t.refuse(&queuePriorityRule, class, "metadata.labels["+QueuePriorityLabel+"]")}
}

// Without that label Kueue takes the priority class of a pod template, and preempts by it before there is a pod to refuse.
// A check has no need of this rule in Go: it finds that the pods are refused.
var workloadPriorityRule = rule{
	name: "berth-workload-priorities", code: PriorityCode,
	problem: priorityRule.problem, command: priorityRule.command,
	matches:   match(writing, "kueue.x-k8s.io", "workloads"),
	paramKind: priorityRule.paramKind,
	when: fmt.Sprintf(`%[1]s == params.metadata.name && !params.?globalDefault.orValue(false) && (oldObject == null || %[2]s != %[1]s)`,
		workloadClassOf("object"), workloadClassOf("oldObject")),
	variables: priorityRule.variables, refused: priorityRule.refused,
}

// workloadClassOf reads both of Kueue's versions.
func workloadClassOf(object string) string {
	return fmt.Sprintf(`%[1]s.?spec.?priorityClassRef.?name.or(%[1]s.?spec.?priorityClassName).orValue('')`, object)
}
