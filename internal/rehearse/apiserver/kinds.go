package apiserver

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/berth-sh/berth/internal/snapshot"
)

// Mapping is how a kind is served.
type Mapping struct {
	Resource   schema.GroupVersionResource
	Namespaced bool
	// Custom is true of a kind that Kubernetes itself does not define.
	Custom bool
}

type strategy interface {
	rest.RESTCreateStrategy
	rest.RESTUpdateStrategy
}

// kind is one served version of a kind. Without a strategy, its rules are unknown.
type kind struct {
	Mapping
	gvk      schema.GroupVersionKind
	strategy strategy
	custom   *customSchema
}

// Mapping tells how a kind is served. A kind that a partial snapshot cannot rule out counts as served.
func (s *Server) Mapping(gvk schema.GroupVersionKind) (mapping Mapping, served bool) {
	if k := s.kind(gvk); k != nil {
		return k.Mapping, true
	}
	return Mapping{}, false
}

// kind returns nil for a kind that is known not to be served.
func (s *Server) kind(gvk schema.GroupVersionKind) *kind {
	if known, ok := builtIns()[gvk.GroupKind().String()]; ok {
		if !s.lists(gvk) {
			return nil
		}
		k := &kind{gvk: gvk, Mapping: Mapping{Resource: gvk.GroupVersion().WithResource(known.resource), Namespaced: known.strategy.NamespaceScoped()}}
		if scheme.Recognizes(gvk) {
			k.strategy = known.strategy
		}
		return k
	}
	k, ok := s.customKinds[gvk]
	if !ok {
		k = s.otherKind(gvk)
		s.customKinds[gvk] = k
	}
	return k
}

func (s *Server) otherKind(gvk schema.GroupVersionKind) *kind {
	for _, crd := range s.findAll(snapshot.CRD, "") {
		if strings.HasSuffix(crd.key.name, "."+gvk.Group) && slices.Contains(servedBy(crd.unstructured()), gvk) {
			if crd.defines == nil {
				crd.defines = map[schema.GroupVersionKind]*kind{}
			}
			if crd.defines[gvk] == nil {
				crd.defines[gvk] = customKind(crd.unstructured(), gvk)
			}
			return crd.defines[gvk]
		}
	}
	ruledOut := s.snap.APIVersions != nil || isBuiltInGroup(gvk.Group) || s.Knows(snapshot.CRD, "") && !s.aggregates(gvk)
	if ruledOut && !s.lists(gvk) {
		return nil
	}
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	// Most kinds are namespaced; an example in the snapshot can say otherwise.
	examples := s.snap.List(gvk.GroupKind(), "")
	namespaced := gvk.Kind != "PodSecurityPolicy" && (len(examples) == 0 || examples[0].GetNamespace() != "")
	return &kind{gvk: gvk, Mapping: Mapping{Resource: resource, Namespaced: namespaced, Custom: !isBuiltInGroup(gvk.Group)}}
}

// lists reports whether the cluster's API list, recorded or by default, has a kind.
func (s *Server) lists(gvk schema.GroupVersionKind) bool {
	if s.snap.APIVersions != nil {
		return slices.Contains(s.snap.APIVersions, apiName(gvk))
	}
	span, ok := lifetimes()[gvk]
	return ok && span.covers(s.minor)
}

func (s *Server) aggregates(gvk schema.GroupVersionKind) bool {
	return s.snap.Get(schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}, "", gvk.Version+"."+gvk.Group) != nil
}

// isBuiltInGroup is also true of groups without a dot, which no CRD may have.
func isBuiltInGroup(group string) bool {
	return !strings.Contains(group, ".") || scheme.IsGroupRegistered(group)
}

func (k *kind) toInternal(versioned runtime.Object) (runtime.Object, error) {
	if k.custom != nil || k.strategy == nil {
		return versioned, nil
	}
	return scheme.UnsafeConvertToVersion(versioned, runtime.InternalGroupVersioner)
}

func (k *kind) toVersioned(internal runtime.Object) (runtime.Object, error) {
	if k.custom != nil || k.strategy == nil {
		return internal, nil
	}
	return scheme.UnsafeConvertToVersion(internal, k.gvk.GroupVersion())
}

// adminNamespaces lets device claims ask for admin access, since devices are beyond the model.
type adminNamespaces struct {
	corev1client.NamespaceInterface
}

func (adminNamespaces) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	labels := map[string]string{resourcev1.DRAAdminNamespaceLabelKey: "true"}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, nil
}
