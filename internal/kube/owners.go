package kube

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/restmapper"

	"github.com/berth-sh/berth/internal/workload"
)

// OwnerReader follows chains of owners through any kinds. It reads only metadata, and only in one namespace.
type OwnerReader struct {
	mapper meta.RESTMapperWithContext
	// clients are tried in turn, until one is allowed.
	clients []metadata.Interface
}

// NewOwnerReader reads as own. A kind that own may not list is read as the others, if there are any.
func NewOwnerReader(own *Clients, others ...*Clients) *OwnerReader {
	r := &OwnerReader{mapper: restmapper.NewDeferredDiscoveryRESTMapperWithContext(memory.NewMemCacheClientWithContext(own.Discovery()))}
	for _, clients := range append([]*Clients{own}, others...) {
		r.clients = append(r.clients, clients.Metadata)
	}
	return r
}

// Complete adds to the objects of a namespace their owners, and theirs. It lists each kind at most once.
// A chain ends at an owner that is gone, or that no client may read.
func (r *OwnerReader) Complete(ctx context.Context, namespace string, known workload.Owners) error {
	listed := sets.New[schema.GroupKind]()
	for open := slices.Collect(maps.Values(known)); len(open) > 0; open = open[1:] {
		for _, ref := range open[0].GetOwnerReferences() {
			kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
			if open[0].GetNamespace() != namespace || known[ref.UID] != nil || listed.Has(kind) {
				continue
			}
			listed.Insert(kind)
			owners, err := r.list(ctx, kind, namespace)
			if err != nil {
				return err
			}
			for i := range owners {
				if owner := &owners[i]; known[owner.UID] == nil {
					known[owner.UID], open = owner, append(open, owner)
				}
			}
		}
	}
	return nil
}

func (r *OwnerReader) list(ctx context.Context, kind schema.GroupKind, namespace string) ([]metav1.PartialObjectMetadata, error) {
	mapping, err := r.mapper.RESTMappingWithContext(ctx, kind)
	if meta.IsNoMatchError(err) || err == nil && mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, client := range r.clients {
		list, err := client.Resource(mapping.Resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		switch {
		case err == nil:
			return list.Items, nil
		case !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !apierrors.IsMethodNotSupported(err):
			return nil, err
		}
	}
	return nil, nil
}
