package apiserver

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// affectPodAdmission are the kinds whose change can alter how the same pod is admitted, quota aside.
var affectPodAdmission = sets.New("Namespace", "LimitRange", "ServiceAccount", "PriorityClass", "RuntimeClass",
	"ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicyBinding")

// podOwner identifies the pods of one controller.
type podOwner struct{ namespace, name string }

// admittedPod remembers the last pod of a controller that passed, so that its replicas meet only the quota.
type admittedPod struct {
	sent, stored *corev1.Pod
	causes       []cause.Cause
}

// CreatePod admits and stores a pod, and returns a copy of it as admitted, or nil if it is refused.
// The causes speak of the pod: see Attribute. Result.Object stays nil.
func (s *Server) CreatePod(pod *corev1.Pod) (*corev1.Pod, Result) {
	owner := podOwner{namespace: pod.Namespace}
	if len(pod.OwnerReferences) > 0 {
		owner.name = pod.OwnerReferences[0].Name
	}
	if last, ok := s.admitted[owner]; ok && sameButForName(last.sent, pod) && s.isFreePodName(last.stored.Namespace, pod) {
		if replica := s.createReplica(last, pod); replica != nil {
			return replica, Result{Causes: slices.Clone(last.causes)}
		}
	}
	r, stored := s.sendTyped(pod, (*request).create)
	if stored == nil {
		return nil, r.Result
	}
	admitted := stored.typed().(*corev1.Pod)
	// A policy may look at a pod's name, or at params that change.
	if !s.hasPolicies() {
		s.admitted[owner] = admittedPod{pod.DeepCopy(), admitted, slices.Clone(r.Causes)}
	}
	return admitted.DeepCopy(), r.Result
}

func sameButForName(a, b *corev1.Pod) bool {
	return a.GenerateName == b.GenerateName && reflect.DeepEqual(a.Labels, b.Labels) &&
		reflect.DeepEqual(a.Annotations, b.Annotations) && reflect.DeepEqual(a.OwnerReferences, b.OwnerReferences) &&
		reflect.DeepEqual(&a.Spec, &b.Spec)
}

func (s *Server) isFreePodName(namespace string, pod *corev1.Pod) bool {
	if pod.Name == "" {
		return pod.GenerateName != ""
	}
	return s.find(snapshot.Pod, key{namespace, pod.Name}) == nil && len(validation.IsDNS1123Subdomain(pod.Name)) == 0
}

// createReplica returns nil if a quota has no room, and leaves it to the long way round to explain that.
func (s *Server) createReplica(last admittedPod, sent *corev1.Pod) *corev1.Pod {
	replica := *last.stored
	replica.Name, replica.UID = sent.Name, ""
	if replica.Name == "" {
		replica.Name = s.generateName(sent.GenerateName)
	}
	stored := newEntry(&replica)
	if !s.hasRoomFor(stored) {
		return nil
	}
	s.store(stored)
	return replica.DeepCopy()
}

// Attribute turns causes about an object that a controller makes into causes about its owner.
// templatePath is where the owner keeps the template of that object, such as spec.template.
func Attribute(causes []cause.Cause, owner cause.Ref, templatePath string) (attributed []cause.Cause) {
	for _, c := range causes {
		c = c.Under(owner, templatePath)
		// What a controller adds to a template, such as the label with a revision's name, grows with the owner's name.
		if invalid, ok := c.Rule.(cause.Invalid); ok && strings.HasPrefix(invalid.Value, owner.Name+"-") {
			invalid.Mistake = cause.OwnerNameTooLong
			c.Rule, c.Fields = invalid, []string{"metadata.name"}
		}
		attributed = append(attributed, c)
	}
	return attributed
}

// containersOf yields a pod's containers and init containers with their paths.
func containersOf(pod *core.Pod) iter.Seq2[string, *core.Container] {
	return func(yield func(string, *core.Container) bool) {
		for i := range pod.Spec.Containers {
			if !yield(fmt.Sprintf("spec.containers[%d]", i), &pod.Spec.Containers[i]) {
				return
			}
		}
		for i := range pod.Spec.InitContainers {
			if !yield(fmt.Sprintf("spec.initContainers[%d]", i), &pod.Spec.InitContainers[i]) {
				return
			}
		}
	}
}
