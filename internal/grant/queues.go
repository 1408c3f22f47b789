package grant

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// QueuePriorityLabel names a WorkloadPriorityClass, by which Kueue orders a queue and preempts.
const QueuePriorityLabel = "kueue.x-k8s.io/priority-class"

var (
	// Kueue reads its label on every kind that it manages, and an admin may have it manage any.
	queuePriorityRule = priorityLabelRule("berth-queue-priorities", "Kueue's", QueuePriorityLabel)
	// KubeRay gives this class to Volcano's PodGroup, which preempts by it although no pod names it.
	gangPriorityRule = priorityLabelRule("berth-gang-priorities", "Volcano's", "ray.io/priority-class-name")
)

func priorityLabelRule(name, whose, label string) rule {
	classOf := func(object string) string {
		return fmt.Sprintf(`string(%s.metadata.?labels[?'%s'].orValue(''))`, object, label)
	}
	return rule{
		name: name, code: PriorityCode,
		problem: "names " + whose + " priority class WHAT, which workspace WORKSPACE was not granted", instead: "leave the label " + label + " out",
		command:   "berth workspace grant WORKSPACE --priority-class WHAT",
		matches:   match(writing, "*", "*"),
		labelled:  label,
		when:      fmt.Sprintf(`%[1]s != '' && (oldObject == null || %[2]s != %[1]s)`, classOf("object"), classOf("oldObject")),
		variables: []admissionv1.Variable{variable("granted", granted("priority-classes"))},
		refused:   `[` + classOf("object") + `].filter(class, !(class in variables.granted || '*' in variables.granted))`,
	}
}

// JudgeLabels returns what the cluster refuses in the labels of an object of any kind. old are those that it had.
func (t Terms) JudgeLabels(labels, old map[string]string) (refusals []Refusal) {
	for _, r := range []*rule{&queuePriorityRule, &gangPriorityRule} {
		if class := labels[r.labelled]; class != "" && class != old[r.labelled] && !allows(t.PriorityClasses, class) {
			refusals = append(refusals, t.refuse(r, class, "metadata.labels["+r.labelled+"]"))
		}
	}
	return refusals
}

// Without its label Kueue takes the priority class of a pod template, and preempts by it before there is a pod to refuse.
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
