package grant

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	// CohortLabel is on a namespace from before it gets Berth's default LocalQueue until that has gone.
	CohortLabel = prefix + "cohort"
	// QueuedLabel is on a namespace whose pods Kueue has been seen to gate. The rules against going round the queue hold there.
	QueuedLabel = prefix + "queued"

	kueuePrefix      = "kueue.x-k8s.io/"
	queueLabel       = kueuePrefix + "queue-name"
	managedLabel     = kueuePrefix + "managed"
	parentAnnotation = kueuePrefix + "pod-suspending-parent"
	admissionGate    = kueuePrefix + "admission"
	defaultQueue     = "default"

	podByPodName   = "berth-queue-pod-by-pod"
	childPodsName  = "berth-queue-child-pods"
	suspensionName = "berth-queue-suspensions"
)

// Mutation is a mutating admission policy with the binding that puts it into force.
type Mutation struct {
	Policy  *admissionv1.MutatingAdmissionPolicy
	Binding *admissionv1.MutatingAdmissionPolicyBinding
}

// QueueMutations let charts run unchanged under a default LocalQueue. They need Kubernetes 1.36.
func QueueMutations() []Mutation {
	return []Mutation{podByPod(), childPods(), suspensions(), jobRequests()}
}

func mutation(r rule, patch string) Mutation {
	named := metav1.ObjectMeta{Name: r.name}
	return Mutation{
		&admissionv1.MutatingAdmissionPolicy{ObjectMeta: named, Spec: admissionv1.MutatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Fail), ReinvocationPolicy: admissionv1.IfNeededReinvocationPolicy,
			MatchConstraints: r.constraints(), MatchConditions: r.conditions(),
			Mutations: []admissionv1.Mutation{{PatchType: admissionv1.PatchTypeJSONPatch, JSONPatch: &admissionv1.JSONPatch{Expression: oneLine(patch)}}},
		}},
		&admissionv1.MutatingAdmissionPolicyBinding{ObjectMeta: named, Spec: admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: r.name}},
	}
}

// mark is a label or an annotation. An empty value stands for any.
type mark struct{ part, key, value string }

// on is CEL for the mark's value, or for ”, in the metadata of an object or a template.
func (m mark) on(holder string) string {
	return fmt.Sprintf(`%s.?metadata.?%s[?'%s'].orValue('')`, holder, m.part, m.key)
}

func (m mark) pointer(path string) string {
	return path + "/metadata/" + m.part + "/" + strings.ReplaceAll(m.key, "/", "~1")
}

var (
	queueMark   = mark{"labels", queueLabel, defaultQueue}
	managedMark = mark{"labels", managedLabel, "true"}
	parentMark  = mark{"annotations", parentAnnotation, ""}

	// templateMarks are what Kueue's webhooks write into the templates of the kinds that it admits through their pods.
	templateMarks = []mark{queueMark, managedMark, parentMark, {"annotations", kueuePrefix + "pod-group-serving", ""}, {"annotations", kueuePrefix + "pod-index-offset", ""}}
	templatePaths = []string{"spec.template", "spec.leaderWorkerTemplate.leaderTemplate", "spec.leaderWorkerTemplate.workerTemplate"}
)

// Under a default LocalQueue, Kueue labels each Deployment, StatefulSet and LeaderWorkerSet that is written. It then refuses
// the update of one that ran before, most changes of a StatefulSet, and ever to take the label off. This policy runs again after
// Kueue's webhook and undoes that, so Kueue admits each of their pods by itself. Only a policy whose conditions held at
// first runs again, so it has none.
func podByPod() Mutation {
	removals := []string{fmt.Sprintf(`[JSONPatch{op: 'remove', path: '%s'}]`, queueMark.pointer(""))}
	for _, path := range templatePaths {
		for _, m := range templateMarks {
			steps := ".?" + strings.ReplaceAll(path, ".", ".?")
			has := m.on("object"+steps) + ` != ''`
			if m.value != "" {
				has = fmt.Sprintf(`%s == '%s'`, m.on("object"+steps), m.value)
			}
			removals = append(removals, fmt.Sprintf(`(%s && (oldObject == null || %s == '') ? [JSONPatch{op: 'remove', path: '%s'}] : [])`,
				has, m.on("oldObject"+steps), m.pointer("/"+strings.ReplaceAll(path, ".", "/"))))
		}
	}
	matches := append(match(writing, "apps", "deployments", "statefulsets"), match(writing, "leaderworkerset.x-k8s.io", "leaderworkersets")...)
	return mutation(rule{name: podByPodName, label: CohortLabel, matches: matches}, fmt.Sprintf(`%s == '%s' && (oldObject == null || %s == '') ? %s : []`,
		queueMark.on("object"), defaultQueue, queueMark.on("oldObject"), strings.Join(removals, " + ")))
}

// PodByPod is what the cluster stores of a Deployment, a StatefulSet or a LeaderWorkerSet whose pods Kueue admits one by one.
// It is nil for one that stays Kueue's, since it names another queue or had one before. old is nil for a new one.
func (t Terms) PodByPod(object, old *unstructured.Unstructured) *unstructured.Unstructured {
	if old == nil {
		old = &unstructured.Unstructured{}
	}
	if name := object.GetLabels()[queueLabel]; !t.InCohort || old.GetLabels()[queueLabel] != "" || name != "" && name != defaultQueue {
		return nil
	}
	object = object.DeepCopy()
	unstructured.RemoveNestedField(object.Object, "metadata", "labels", queueLabel)
	for _, path := range templatePaths {
		for _, m := range templateMarks {
			field := append(strings.Split(path, "."), "metadata", m.part, m.key)
			if at[string](old.Object, field...) == "" && (m.value == "" || at[string](object.Object, field...) == m.value) {
				unstructured.RemoveNestedField(object.Object, field...)
			}
		}
	}
	return object
}

// berthAsParent makes Kueue gate a pod without a look at its owners.
const berthAsParent = "berth"

// Kueue gates no pod that descends from a pod which it manages, as the workers of a LeaderWorkerSet and Spark's executors do.
func childPods() Mutation {
	patch := `(has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {}}]) +
		(has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}])`
	for _, m := range []mark{queueMark, managedMark, {"annotations", parentAnnotation, berthAsParent}} {
		patch += fmt.Sprintf(` + (%s != '' ? [] : [JSONPatch{op: 'add', path: '%s', value: '%s'}])`, m.on("object"), m.pointer(""), m.value)
	}
	return mutation(rule{
		name: childPodsName, label: QueuedLabel, matches: match(creating, "", "pods"),
		when: parentMark.on("object") + ` == '' && ` + controllers("object") + `.exists(owner, owner.apiVersion + '/' + owner.kind in ['v1/Pod', 'apps/v1/StatefulSet'])`,
	}, patch)
}

// A chart that says "suspend: false" would start a job that waits, with each upgrade. jobChangeRule refuses what this does not reach.
func suspensions() Mutation {
	return mutation(rule{
		name: suspensionName, label: QueuedLabel, labelled: queueLabel, matches: matchJobs(updating),
		when: queueMark.on("oldObject") + ` != '' && oldObject.?spec.?suspend.orValue(false) && !object.?spec.?suspend.orValue(false) && ` + untrusted,
	}, `[JSONPatch{op: 'add', path: '/spec/suspend', value: true}]`)
}
