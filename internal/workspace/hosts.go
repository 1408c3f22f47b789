package workspace

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
)

// Hosts asks a binding's cluster which hosts its namespace holds at this moment, and which are held elsewhere.
func (w *Workspaces) Hosts(ctx context.Context, b Binding) (terms grant.Terms, own, others []string, err error) {
	site, err := w.site(ctx, b.Cluster)
	if err != nil {
		return terms, nil, nil, err
	}
	_, held, err := site.heldHosts(ctx)
	for namespace, hosts := range held {
		if namespace != b.Namespace {
			others = append(others, hosts...)
		}
	}
	return b.terms(offer{}), held[b.Namespace], others, cluster.Failure(b.Cluster, err)
}

func (s *site) routeKinds() ([]servedKind, error) {
	served, err := s.served()
	return slices.DeleteFunc(slices.Clone(served), func(k servedKind) bool {
		return !slices.Contains(grant.RouteKinds, schema.GroupKind{Group: k.Group, Kind: k.kind})
	}), err
}

// heldHosts returns the namespaces that keep a record of hosts, and the hosts by namespace. Berth's own namespace stands for
// all that are no workspace's, such as the console's. Their wildcards and defaults are there to be overridden, and do not count.
func (s *site) heldHosts(ctx context.Context) ([]corev1.Namespace, map[string][]string, error) {
	kinds, err := s.routeKinds()
	if err != nil {
		return nil, nil, err
	}
	all, err := s.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, err
	}
	workspaces, held := sets.New[string](), map[string][]string{}
	for _, namespace := range all.Items {
		if _, governed := grant.Of(&namespace); governed {
			workspaces.Insert(namespace.Name)
		}
	}
	for _, kind := range kinds {
		routes, err := s.dynamic.Resource(kind.GroupVersionResource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, nil, err
		}
		for _, route := range routes.Items {
			holder, hosts := route.GetNamespace(), grant.Hosts(&route)
			if !workspaces.Has(holder) {
				holder, hosts = kube.SystemNamespace, slices.DeleteFunc(hosts, func(host string) bool { return !grant.IsExact(host) })
			}
			held[holder] = append(held[holder], hosts...)
		}
	}
	return slices.DeleteFunc(all.Items, func(n corev1.Namespace) bool { return !workspaces.Has(n.Name) && n.Name != kube.SystemNamespace }), held, nil
}

// recordHosts tells the admission policy, and checks, who holds which hosts.
func (s *site) recordHosts(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		namespaces, held, err := s.heldHosts(ctx)
		for _, stored := range namespaces {
			namespace := stored.DeepCopy()
			if grant.Hold(&namespace.ObjectMeta, held[namespace.Name]); !equality.Semantic.DeepEqual(&stored, namespace) {
				_, errUpdate := s.CoreV1().Namespaces().Update(ctx, namespace, metav1.UpdateOptions{FieldManager: "berth"})
				err = errors.Join(err, unlessGone(errUpdate))
			}
		}
		return err
	})
}
