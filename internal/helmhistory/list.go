package helmhistory

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata"
)

// List reads the history of one release, or of all if name is empty, from a namespace's Secrets or ConfigMaps.
// It reads only their metadata, so get a revision's whole Record before opening it.
func List(ctx context.Context, records metadata.ResourceInterface, name string) (map[string]History, error) {
	selector := labels.Set{ownerLabel: owner}
	if name != "" {
		selector[nameLabel] = name
	}
	list, err := records.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&list.Items[i])
		if err != nil {
			return nil, err
		}
		objects[i] = &unstructured.Unstructured{Object: content}
	}
	return ByRelease(objects), nil
}
