package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
)

// BindingRequest is the whole of what an admin wants a binding to be.
type BindingRequest struct {
	Namespace string `json:"namespace,omitempty" doc:"The workspace's name unless given. It cannot be changed"`
	Adopt     bool   `json:"adopt,omitempty" doc:"Take the namespace if it already exists, with all that is in it"`
	Policy
}

// Bind creates or replaces a binding, and makes the cluster match it. A first attempt that fails leaves nothing behind.
func (w *Workspaces) Bind(ctx context.Context, workspace, clusterName string, request BindingRequest, when etag.Condition) (BindingState, error) {
	b, err := w.plan(ctx, workspace, clusterName, request, when)
	if err != nil {
		return BindingState{}, err
	}
	foreseen, err := w.foresee(ctx, b)
	if err != nil {
		return BindingState{}, err
	}
	b.ETag = etag.New()
	if err := w.saveWithin(ctx, b, foreseen.cards, when); err != nil {
		return BindingState{}, err
	}
	// From here on the caller's hanging up must not stop the work half way.
	ctx = context.WithoutCancel(ctx)
	first := b.updatedAt.IsZero()
	if err := w.converge(ctx, b); err != nil {
		if !first {
			return BindingState{}, fmt.Errorf("the change is saved, and Berth will keep trying to apply it: %w", err)
		}
		if kept := w.forget(ctx, b, etag.Condition{}); kept != nil {
			return BindingState{}, errors.Join(err, kept)
		}
		return BindingState{}, errors.Join(err, w.dismantle(ctx, b))
	}
	if first {
		b.noteChanges(ctx, Policy{})
	}
	w.awaitControllers(ctx, b)
	w.settleCohort(ctx, b.Cluster)
	if stored, err := w.Binding(ctx, workspace, clusterName); err == nil {
		b.Queue = stored.Queue
	}
	// The answer is this request's own version. With the tag of a later one, the caller could overwrite that unseen.
	b.Problem, b.UnreachableSince = "", nil
	return foreseen.addTo(w.reviewed(ctx, b)), nil
}

// Preview returns what Bind would, and changes nothing.
func (w *Workspaces) Preview(ctx context.Context, workspace, clusterName string, request BindingRequest) (BindingState, error) {
	b, err := w.plan(ctx, workspace, clusterName, request, etag.Condition{})
	if err != nil {
		return BindingState{}, err
	}
	foreseen, err := w.foresee(ctx, b)
	if err != nil {
		return BindingState{}, err
	}
	b.Queue = cmp.Or(foreseen.standing, b.Queue)
	return foreseen.addTo(w.reviewed(ctx, b)), nil
}

func (w *Workspaces) plan(ctx context.Context, workspace, clusterName string, request BindingRequest, when etag.Condition) (Binding, error) {
	b, err := w.Binding(ctx, workspace, clusterName)
	if fault.KindOf(err) == fault.NotFound {
		b = Binding{Workspace: workspace, Cluster: clusterName, Namespace: cmp.Or(request.Namespace, workspace), id: db.NewID()}
		err = checkNamespace(b.Namespace)
	}
	if err := cmp.Or(err, b.Meets(when)); err != nil {
		return Binding{}, err
	}
	if request.Namespace != "" && request.Namespace != b.Namespace {
		return Binding{}, fault.Conflict.Fieldf("namespace", "the binding's namespace is %s, and cannot be changed", b.Namespace)
	}
	if b.Policy, err = request.normalised(b.Policy); err != nil {
		return Binding{}, err
	}
	if b.Grants.Kinds, err = w.resolveKinds(ctx, b); err != nil {
		return Binding{}, err
	}
	existing, err := w.namespaceOf(ctx, b)
	if err != nil || existing == nil || b.owns(existing) {
		return b, err
	}
	return w.adopt(ctx, b, existing, request)
}

func (w *Workspaces) adopt(ctx context.Context, b Binding, existing *corev1.Namespace, request BindingRequest) (Binding, error) {
	// One cluster can be registered under two names, so the namespace is asked whose it is.
	others, err := w.bindings(ctx, `b.id = $1`, existing.Annotations[bindingAnnotation])
	switch {
	case err != nil:
		return Binding{}, err
	case len(others) > 0:
		return Binding{}, namespaceTaken(b.Namespace)
	case !request.Adopt:
		return Binding{}, fault.Conflict.Fieldf("namespace", "namespace %s already exists on cluster %s: name another, or adopt it", b.Namespace, b.Cluster)
	}
	if request.PodSecurity == "" && existing.Labels[podSecurityLabel] == "restricted" {
		b.PodSecurity = "restricted"
	}
	b.Adopted, b.namespaceUID = true, string(existing.UID)
	return b, nil
}

// namespaceOf returns the namespace of that name, whoever's it is, or nil.
func (w *Workspaces) namespaceOf(ctx context.Context, b Binding) (*corev1.Namespace, error) {
	client, err := w.admin(ctx, b.Cluster)
	if err != nil {
		return nil, err
	}
	namespace, err := client.CoreV1().Namespaces().Get(ctx, b.Namespace, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, cluster.Failure(b.Cluster, err)
	case namespace.DeletionTimestamp != nil:
		return nil, fault.Conflict.Fieldf("namespace", "namespace %s is still being deleted: try again shortly", b.Namespace)
	}
	return namespace, nil
}

// owns tells the binding's namespace from another of the same name. The UID outlasts a removed annotation.
func (b Binding) owns(namespace *corev1.Namespace) bool {
	return namespace.Annotations[bindingAnnotation] == b.id || string(namespace.UID) == b.namespaceUID
}

func checkNamespace(name string) error {
	if name == kube.SystemNamespace || strings.HasPrefix(name, "kube-") {
		return fault.Invalid.Fieldf("namespace", "namespace %s is reserved: name another", name)
	}
	return kube.CheckName("namespace", name)
}

func namespaceTaken(name string) error {
	return fault.Conflict.Fieldf("namespace", "namespace %s belongs to another binding", name)
}
