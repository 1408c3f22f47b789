package grant

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/snapshot"
)

// The codes that callers treat apart from the others.
const (
	PriorityCode    = "security/priority-class"
	TolerationCode  = "security/toleration"
	AcceleratorCode = "quota/not-granted"
)

// JudgePod returns what the cluster refuses in a pod that has passed mutating admission. old is nil for a new one.
// defaultClasses are the priority classes that are marked globalDefault.
func (t Terms) JudgePod(pod, old *corev1.Pod, defaultClasses []string) []Refusal {
	refusals := t.judgeTolerations(pod, old)
	if old != nil {
		return merged(refusals)
	}
	for path, container := range snapshot.Containers(&pod.Spec) {
		refusals = append(refusals, t.judgeAccelerators(path, container)...)
	}
	if class := pod.Spec.PriorityClassName; class != "" && !allows(t.PriorityClasses, class) && !slices.Contains(defaultClasses, class) {
		refusals = append(refusals, t.refuse(&priorityRule, class, "spec.priorityClassName"))
	}
	if pod.Spec.NodeName != "" && !t.NodeName {
		refusals = append(refusals, t.refuse(&nodeNameRule, pod.Spec.NodeName, "spec.nodeName"))
	}
	if t.Queued {
		refusals = append(refusals, t.judgeQueuedPod(pod)...)
	}
	return merged(refusals)
}

// Admission names the default class in every pod that names none. With the classes as params, a new default is open at once.
var priorityRule = rule{
	name: "berth-priority-classes", code: PriorityCode,
	problem: "names priority class WHAT, which workspace WORKSPACE was not granted", instead: "leave priorityClassName out",
	command:   "berth workspace grant WORKSPACE --priority-class WHAT",
	matches:   match(creating, "", "pods"),
	paramKind: &admissionv1.ParamKind{APIVersion: "scheduling.k8s.io/v1", Kind: "PriorityClass"},
	when:      `object.spec.?priorityClassName.orValue('') == params.metadata.name && !params.?globalDefault.orValue(false)`,
	variables: []admissionv1.Variable{variable("granted", granted("priority-classes"))},
	refused:   `[params.metadata.name].filter(class, !(class in variables.granted || '*' in variables.granted))`,
}

var nodeNameRule = rule{
	name: "berth-node-names", code: "security/node-name",
	problem: "names node WHAT, and workspace WORKSPACE may not bypass the scheduler", instead: "choose nodes with a nodeSelector",
	command: "berth workspace grant WORKSPACE --node-name",
	matches: match(creating, "", "pods"),
	when:    `has(object.spec.nodeName)`,
	refused: fmt.Sprintf(`[object.spec.nodeName].filter(node, !('true' in %s))`, granted("node-name")),
}

// openTaints are Kubernetes' node conditions, which it has pods tolerate by itself, and the taints that clouds put on nodes
// with accelerators, even while they have no such node. A binding's terms add the accelerators that its cluster offers.
var openTaints = regexp.MustCompile(`^(node[.]kubernetes[.]io/(not-ready|unreachable|unschedulable|network-unavailable|(memory|disk|pid)-pressure)|` +
	`nvidia[.]com/gpu|amd[.]com/gpu|google[.]com/tpu|aws[.]amazon[.]com/neuron|habana[.]ai/gaudi|sku=gpu)(=.*)?$`)

// native are Kubernetes' own resources, which every pod may ask for.
var native = regexp.MustCompile(`^([^/]*$|([^/]*[.])?kubernetes[.]io/)`)

// A taint that is named after an extended resource is open to the pods that ask for it, since GKE and EKS add that toleration themselves.
// A running pod keeps the tolerations that it has, and can be given more.
var taintRule = rule{
	name: "berth-taints", code: TolerationCode,
	problem: "tolerates taint WHAT, which workspace WORKSPACE was not granted", instead: "leave the toleration out",
	command: "berth workspace grant WORKSPACE --taint WHAT",
	matches: match(writing, "", "pods"),
	when:    `has(object.spec.tolerations) && (oldObject == null || oldObject.spec.?tolerations.orValue([]) != object.spec.tolerations)`,
	variables: []admissionv1.Variable{
		variable("granted", granted("taints")),
		variable("asked", asked),
		variable("added", `object.spec.tolerations.filter(t, t.?effect.orValue('') != 'PreferNoSchedule' &&
			(oldObject == null || !(t in oldObject.spec.?tolerations.orValue([]))))`),
	},
	refused: fmt.Sprintf(`variables.added
		.map(t, t.?key.orValue('*') + (t.?operator.orValue('Equal') == 'Equal' ? '=' + t.?value.orValue('') : ''))
		.filter(taint, !(taint.matches('%s') || ['*', taint, taint.split('=')[0]].exists(entry, entry in variables.granted) ||
			!taint.split('=')[0].matches('%s') && variables.asked.exists(names, taint.split('=')[0] in names)))`, openTaints, native),
}

func (t Terms) judgeTolerations(pod, old *corev1.Pod) (refusals []Refusal) {
	for i, toleration := range pod.Spec.Tolerations {
		had := old != nil && slices.ContainsFunc(old.Spec.Tolerations, func(before corev1.Toleration) bool { return before.String() == toleration.String() })
		key := cmp.Or(toleration.Key, Any)
		taint := key
		if cmp.Or(toleration.Operator, corev1.TolerationOpEqual) == corev1.TolerationOpEqual {
			taint += "=" + toleration.Value
		}
		if had || toleration.Effect == corev1.TaintEffectPreferNoSchedule || openTaints.MatchString(taint) || allows(t.Taints, taint, key) || asksFor(pod, key) {
			continue
		}
		refusal := t.refuse(&taintRule, taint, fmt.Sprintf("spec.tolerations[%d]", i))
		if key == Any {
			refusal.Problem = fmt.Sprintf("tolerates every taint, which workspace %s may not", t.Workspace)
		}
		refusals = append(refusals, refusal)
	}
	return refusals
}

func asksFor(pod *corev1.Pod, resource string) bool {
	for _, c := range snapshot.Containers(&pod.Spec) {
		request, limit := c.Resources.Requests[corev1.ResourceName(resource)], c.Resources.Limits[corev1.ResourceName(resource)]
		if !native.MatchString(resource) && (!request.IsZero() || !limit.IsZero()) {
			return true
		}
	}
	return false
}
