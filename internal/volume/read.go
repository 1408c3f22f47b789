package volume

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/berth-sh/berth/internal/workload/apps"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

// ClaimResource and SecretResource are the resources of Claim and Secret.
var (
	ClaimResource  = schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumeclaims"}
	SecretResource = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
)

// Reader reads a live namespace with a tenant's rights.
type Reader struct {
	Client    dynamic.Interface
	Mapper    meta.RESTMapper
	Namespace string
}

// Read lists the claims, and the workloads only if there are any claims.
func (r Reader) Read(ctx context.Context) (n Namespace, err error) {
	if n.Claims, err = r.List(ctx, ClaimResource); err != nil {
		return n, err
	}
	if n.Claims = slices.DeleteFunc(n.Claims, IsEphemeral); len(n.Claims) == 0 {
		return n, nil
	}
	n.Lookup = r.Lookup(ctx)
	for _, kind := range kinds.All {
		// A Deployment's old ReplicaSets need nothing.
		if kind.Custom() || kind == apps.ReplicaSet {
			continue
		}
		resource := kind.GroupVersionResource()
		objects, err := r.List(ctx, resource)
		if err != nil {
			return n, err
		}
		for _, object := range objects {
			n.Workloads = append(n.Workloads, WorkloadOf(object))
		}
	}
	return n, nil
}

// List returns the namespace's objects of one resource.
func (r Reader) List(ctx context.Context, resource schema.GroupVersionResource) (objects []*unstructured.Unstructured, _ error) {
	list, err := r.Client.Resource(resource).Namespace(r.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		objects = append(objects, &list.Items[i])
	}
	return objects, nil
}

// DeletePasswords deletes the Secrets that were kept for the claims of a release. The release must be gone.
func (r Reader) DeletePasswords(ctx context.Context, release string) error {
	return r.Client.Resource(SecretResource).Namespace(r.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: KeptForLabel + "=" + release})
}

// Lookup asks for each owner once. An owner that cannot be read is taken to be there, with nothing known of it.
func (r Reader) Lookup(ctx context.Context) Lookup {
	known := map[types.UID]*unstructured.Unstructured{}
	return func(ref metav1.OwnerReference) *unstructured.Unstructured {
		owner, asked := known[ref.UID]
		if !asked {
			owner = r.get(ctx, ref)
			known[ref.UID] = owner
		}
		return owner
	}
}

func (r Reader) get(ctx context.Context, ref metav1.OwnerReference) *unstructured.Unstructured {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	mapping, err := r.Mapper.RESTMapping(kind.GroupKind())
	var owner *unstructured.Unstructured
	if err == nil {
		owner, err = r.Client.Resource(mapping.Resource).Namespace(r.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsNotFound(err) && mapping.Scope.Name() == meta.RESTScopeNameNamespace, err == nil && owner.GetUID() != ref.UID:
		return nil
	case err != nil:
		owner = &unstructured.Unstructured{}
		owner.SetGroupVersionKind(kind)
		owner.SetName(ref.Name)
	}
	return owner
}
