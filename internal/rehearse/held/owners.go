package held

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Operated is the Kind of an Owner that is an operator's resource. What an operator makes is named after the resource, and is of any kind.
const Operated = "*"

// Owner is an object by which a release's pods, and its other objects, are recognised.
type Owner struct {
	Kind, Name string
	Role       Role
}

// Role is what the pods of an Owner tell about an operation's progress. Most objects have none.
type Role string

const (
	// Lasting is a workload that keeps running. A pod of it that is neither Old nor Leaving shows that the release's objects have been applied.
	Lasting Role = "lasting"
	// NewJob is a Job that the operation creates, so that any pod of it that has succeeded did so in this operation.
	NewJob Role = "new-job"
	// Old is the revision of some pods that the release had before, and Leaving one whose pods all go.
	Old     Role = "old"
	Leaving Role = "leaving"
	// Foreign is another release's workload, which only has a name like those that an operator gives.
	Foreign Role = "foreign"
)

// RevisionOf names the pods that one controller has made from one template.
func RevisionOf(pod *corev1.Pod) Owner {
	revision := controllerOf(pod)
	revision.Name += "@" + pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	return revision
}

// WorkloadOf goes by the pod alone, since nothing else is known of another namespace.
func WorkloadOf(pod *corev1.Pod) Owner {
	controller := controllerOf(pod)
	if controller.Kind == "ReplicaSet" {
		return Owner{Kind: "Deployment", Name: withoutSuffix(controller.Name)}
	}
	return controller
}

func controllerOf(pod *corev1.Pod) Owner {
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		return Owner{Kind: controller.Kind, Name: controller.Name}
	}
	return Owner{Kind: "Pod", Name: pod.Name}
}

// Match is the hold that an object belongs to, by its index.
type Match struct {
	Hold  int
	Owner Owner
}

// Index finds the holds of objects.
type Index map[[3]string]Match

// NewIndex indexes the owners of holds. What is foreign to one may be another's own.
func NewIndex(holds ...Hold) Index {
	index := make(Index, len(holds))
	for i, hold := range holds {
		for _, owner := range hold.Owners {
			key := [3]string{hold.Namespace, owner.Kind, owner.Name}
			if _, taken := index[key]; !taken || owner.Role != Foreign {
				index[key] = Match{i, owner}
			}
		}
	}
	return index
}

// Find goes by an object's own name, and a ReplicaSet's by its Deployment's too. Of the operators' resources whose names begin it, it takes the longest.
func (x Index) Find(namespace, kind, name string) (Match, bool) {
	match, found := x[[3]string{namespace, kind, name}]
	if !found && kind == "ReplicaSet" {
		match, found = x[[3]string{namespace, "Deployment", withoutSuffix(name)}]
	}
	for ; !found && name != ""; name = withoutSuffix(name) {
		match, found = x[[3]string{namespace, Operated, name}]
	}
	return match, found && match.Owner.Role != Foreign
}

// FindPod goes by the pod's revision, or else by its controller.
func (x Index) FindPod(pod *corev1.Pod) (Match, bool) {
	revision, controller := RevisionOf(pod), controllerOf(pod)
	if match, found := x[[3]string{pod.Namespace, revision.Kind, revision.Name}]; found {
		return match, true
	}
	return x.Find(pod.Namespace, controller.Kind, controller.Name)
}

func withoutSuffix(name string) string { return name[:max(0, strings.LastIndexByte(name, '-'))] }
