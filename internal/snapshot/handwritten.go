package snapshot

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	// These register the defaults of the kinds that people write by hand.
	_ "k8s.io/kubernetes/pkg/apis/admissionregistration/install"
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
)

// completeHandWritten gives a manifest what a cluster would have added on storing it.
// A misspelt field is an error: ignoring it would change the verdict in silence.
func completeHandWritten(object *unstructured.Unstructured) error {
	identify(object)
	typed, err := legacyscheme.Scheme.New(object.GroupVersionKind())
	if runtime.IsNotRegisteredError(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true); err != nil {
		return err
	}
	legacyscheme.Scheme.Default(typed)
	switch typed := typed.(type) {
	case *corev1.Node:
		completeNode(typed)
	case *corev1.Secret:
		completeSecret(typed)
	}
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return err
}

// identify sets the fields by which Kubernetes' packages tell stored objects apart.
func identify(object *unstructured.Unstructured) {
	object.SetUID(types.UID(object.GetKind() + "/" + object.GetNamespace() + "/" + object.GetName()))
	object.SetResourceVersion(cmp.Or(object.GetResourceVersion(), "1"))
}

// completeNode adds what a kubelet reports. Without it, no pod would fit.
func completeNode(node *corev1.Node) {
	for key, value := range map[string]string{corev1.LabelHostname: node.Name, corev1.LabelOSStable: "linux"} {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, cmp.Or(node.Labels[key], value))
	}
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = corev1.ResourceList{}
	}
	if _, stated := node.Status.Allocatable[corev1.ResourcePods]; !stated {
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
	}
}

func completeSecret(secret *corev1.Secret) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
}
