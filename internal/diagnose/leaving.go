package diagnose

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Leaving is an object that an operation waits to see gone. Its JSON is stored while the operation waits.
type Leaving struct {
	Resource  schema.GroupVersionResource `json:"resource"`
	Kind      string                      `json:"kind"`
	Namespace string                      `json:"namespace,omitempty"`
	Name      string                      `json:"name"`
	// UID, if set, tells it from a later object of the same name.
	UID types.UID `json:"uid,omitempty"`
	// OrFinished says that it is a pod, which counts as gone once it has finished.
	OrFinished bool `json:"orFinished,omitempty"`
}

func (l Leaving) String() string { return l.Kind + " " + l.Name }

// Remaining returns the objects from the first that is still there.
func (r *Release) Remaining(ctx context.Context, objects []Leaving) ([]Leaving, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for i, l := range objects {
		live, err := r.dynamic.Resource(l.Resource).Namespace(l.Namespace).Get(ctx, l.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		phase, _, _ := unstructured.NestedString(live.Object, "status", "phase")
		finished := l.OrFinished && (phase == "Succeeded" || phase == "Failed")
		if !finished && (l.UID == "" || l.UID == live.GetUID()) {
			return objects[i:], nil
		}
	}
	return nil, nil
}
