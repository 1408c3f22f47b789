package workspace

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
)

// site is a cluster under Berth's own credential, for the length of one piece of work.
type site struct {
	kubernetes.Interface
	dynamic dynamic.Interface
	clients *kube.Clients
	// served asks the cluster once.
	served func() ([]servedKind, error)

	// offer and unenforced are set by prepared. unenforced is why the cluster lacks the admission policies.
	offer      offer
	unenforced error
}

// servedKind is a kind in the version that the cluster prefers.
type servedKind struct {
	schema.GroupVersionResource
	kind       string
	namespaced bool
}

func (w *Workspaces) site(ctx context.Context, name string) (*site, error) {
	config, err := w.clusters.Reachable(ctx, name)
	if err != nil {
		return nil, err
	}
	config.Timeout = 15 * time.Second
	clients, err := kube.NewClients(config)
	if err != nil {
		return nil, err
	}
	served := sync.OnceValues(func() ([]servedKind, error) { return discover(clients) })
	return &site{Interface: clients, dynamic: clients.Dynamic, clients: clients, served: served}, nil
}

func discover(client kubernetes.Interface) (kinds []servedKind, err error) {
	lists, err := client.Discovery().ServerPreferredResources()
	// An aggregated API that is down must not hold up the bindings.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Verbs, "list") {
				kinds = append(kinds, servedKind{version.WithResource(resource.Name), resource.Kind, resource.Namespaced})
			}
		}
	}
	return kinds, nil
}

// prepared applies what all of a cluster's bindings share. If it cannot have the admission
// policies, the rest still goes ahead, and each binding shows that as its problem.
func (w *Workspaces) prepared(ctx context.Context, name string) (*site, error) {
	s, err := w.site(ctx, name)
	if err != nil {
		return nil, err
	}
	// The policies come first, since they guard kinds that the roles open.
	if err = ensurePolicies(ctx, s); apierrors.IsForbidden(err) && kube.RenewRights(ctx, s) {
		err = ensurePolicies(ctx, s)
	}
	switch {
	case apierrors.IsForbidden(err):
		s.unenforced = fault.WithCommandLine(
			fault.Unavailable.Errorf("cluster %s does not enforce grants, because Berth may not write admission policies there: the cluster's health lists the rights that it lacks", name),
			"`berth cluster get %s`", name)
	case apierrors.IsNotFound(err):
		s.unenforced = fault.Unavailable.Errorf("cluster %s does not enforce grants, because it has no ValidatingAdmissionPolicies: upgrade it to Kubernetes 1.30 or later", name)
	case err != nil:
		return nil, cluster.Failure(name, err)
	}
	if _, err = s.CoreV1().Namespaces().Apply(ctx, corev1ac.Namespace(kube.SystemNamespace), kube.Apply); err == nil {
		err = ensureRoles(ctx, s)
	}
	if err == nil {
		s.offer, err = w.freshOffer(ctx, name, s)
	}
	if err != nil {
		return nil, cluster.Failure(name, err)
	}
	return s, nil
}

func ensurePolicies(ctx context.Context, client kubernetes.Interface) error {
	policy, binding := grant.NarrowingPolicy()
	return ensureAdmission(ctx, client, []grant.Mutation{{Policy: policy, Binding: binding}}, grant.Policies())
}

func ensureQueuePolicies(ctx context.Context, client kubernetes.Interface) error {
	return ensureAdmission(ctx, client, grant.QueueMutations(), grant.QueuePolicies())
}

func ensureAdmission(ctx context.Context, client kubernetes.Interface, mutations []grant.Mutation, policies []grant.Policy) error {
	api := client.AdmissionregistrationV1()
	// Before Kubernetes 1.36 the mutating kinds are not found. grant.Narrowing then does its work alone.
	for _, m := range mutations {
		_, errPolicy := ensure(ctx, api.MutatingAdmissionPolicies(), m.Policy.DeepCopy(), func(p *admissionv1.MutatingAdmissionPolicy) { p.Spec = m.Policy.Spec })
		_, errBinding := ensure(ctx, api.MutatingAdmissionPolicyBindings(), m.Binding.DeepCopy(), func(b *admissionv1.MutatingAdmissionPolicyBinding) { b.Spec = m.Binding.Spec })
		if err := errors.Join(unlessGone(errPolicy), unlessGone(errBinding)); err != nil {
			return err
		}
	}
	for _, wanted := range policies {
		named := metav1.ObjectMeta{Name: wanted.Policy.Name}
		if _, err := ensure(ctx, api.ValidatingAdmissionPolicies(), &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named},
			func(p *admissionv1.ValidatingAdmissionPolicy) { p.Spec = wanted.Policy.Spec }); err != nil {
			return err
		}
		if _, err := ensure(ctx, api.ValidatingAdmissionPolicyBindings(), &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named},
			func(b *admissionv1.ValidatingAdmissionPolicyBinding) { b.Spec = wanted.Binding.Spec }); err != nil {
			return err
		}
	}
	return nil
}
