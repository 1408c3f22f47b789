package held

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Operated is the Kind of an Owner that is an operator's resource. What an operator makes is named after the resource, and is of any kind.
const Operated = "*"

// Owner is an object of a release.
type Owner struct {
	Kind, Name string
	// Fresh marks a workload that keeps running, and none of whose present pods is found through it. Once one is, the release's objects have been applied.
	Fresh bool
}

// Match is the hold that an object belongs to, by its index.
type Match struct {
	Hold  int
	Owner Owner
}

// Index finds the holds of objects.
type Index map[[3]string]Match

// NewIndex indexes the owners of holds.
func NewIndex(holds ...Hold) Index {
	index := make(Index, len(holds))
	for i, hold := range holds {
		for _, owner := range hold.Owners {
			index[[3]string{hold.Namespace, owner.Kind, owner.Name}] = Match{i, owner}
		}
	}
	return index
}

// Find goes by an object's own name. Of the operators' resources whose names begin it, it takes the longest.
func (x Index) Find(namespace, kind, name string) (Match, bool) {
	match, found := x[[3]string{namespace, kind, name}]
	for ; !found && name != ""; name = withoutSuffix(name) {
		match, found = x[[3]string{namespace, Operated, name}]
	}
	return match, found
}

// FindPod goes by the pod alone, since nothing else is known of another namespace.
func (x Index) FindPod(pod *corev1.Pod) (Match, bool) {
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil {
		return x.Find(pod.Namespace, "Pod", pod.Name)
	}
	if match, found := x[[3]string{pod.Namespace, controller.Kind, controller.Name}]; found {
		return match, true
	}
	if match, found := x[[3]string{pod.Namespace, "Deployment", withoutSuffix(controller.Name)}]; found && controller.Kind == "ReplicaSet" {
		return match, true
	}
	return x.Find(pod.Namespace, controller.Kind, controller.Name)
}

func withoutSuffix(name string) string { return name[:max(0, strings.LastIndexByte(name, '-'))] }
