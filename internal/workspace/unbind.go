package workspace

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
)

// Unbind removes a binding that holds no instances, and its namespace unless that was adopted.
func (w *Workspaces) Unbind(ctx context.Context, b Binding, when etag.Condition) error {
	// The row goes first: its foreign key is what keeps a new instance from landing in a doomed namespace.
	err := w.ifBinding(ctx, b, when, func(ctx context.Context) (err error) {
		// It is read again, so that what is dismantled, or put back, is what was deleted.
		if b, err = w.Binding(ctx, b.Workspace, b.Cluster); err != nil {
			return err
		}
		return w.forget(ctx, b, etag.Condition{})
	})
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	// The queue goes before the labels of an adopted namespace, which keep Kueue off its Deployments.
	w.settleCohort(ctx, b.Cluster)
	if err := w.dismantle(ctx, b); err != nil {
		if len(b.Guaranteed) > 0 {
			err = errors.Join(err, w.keepCohort(ctx, b.Cluster, db.NewID()))
		}
		return errors.Join(err, w.save(ctx, b, etag.Condition{}))
	}
	return nil
}

// Abandon forgets a binding that holds no instances, and leaves its objects on the cluster, which may be gone for good.
// Only its queues go, at once or when the cluster answers again.
func (w *Workspaces) Abandon(ctx context.Context, b Binding, when etag.Condition) error {
	err := w.forget(ctx, b, when)
	if err == nil && b.UnreachableSince == nil && w.db.CurrentTx(ctx) == nil {
		w.settleCohort(context.WithoutCancel(ctx), b.Cluster)
	}
	return err
}

func (w *Workspaces) forget(ctx context.Context, b Binding, when etag.Condition) error {
	return w.ifBinding(ctx, b, when, func(ctx context.Context) error {
		_, err := w.db.Exec(ctx, `DELETE FROM bindings WHERE workspace = $1 AND cluster = $2`, b.Workspace, b.Cluster)
		if db.IsForeignKey(err) {
			return fault.Conflict.Errorf("workspace %s still has instances on cluster %s", b.Workspace, b.Cluster)
		}
		return err
	})
}

func (w *Workspaces) dismantle(ctx context.Context, b Binding) error {
	client, err := w.admin(ctx, b.Cluster)
	if err != nil {
		return err
	}
	return cluster.Failure(b.Cluster, b.remove(ctx, client))
}

// retract undoes an apply that raced with the binding's end. The binding may have been abandoned
// rather than unbound, so a namespace that was there before the apply is never deleted.
func (b Binding) retract(ctx context.Context, client kubernetes.Interface) error {
	namespace, err := client.CoreV1().Namespaces().Get(ctx, b.Namespace, metav1.GetOptions{})
	if err == nil && !b.Adopted && string(namespace.UID) == b.namespaceUID {
		return remove(ctx, client.CoreV1().ServiceAccounts(kube.SystemNamespace), b.account())
	}
	if unlessGone(err) != nil {
		return err
	}
	return b.remove(ctx, client)
}

func (b Binding) remove(ctx context.Context, client kubernetes.Interface) error {
	// Every token dies with the account.
	if err := remove(ctx, client.CoreV1().ServiceAccounts(kube.SystemNamespace), b.account()); err != nil {
		return err
	}
	namespace, err := client.CoreV1().Namespaces().Get(ctx, b.Namespace, metav1.GetOptions{})
	switch {
	case err != nil:
		return unlessGone(err)
	case !b.owns(namespace):
		return nil
	case b.Adopted:
		return b.release(ctx, client, namespace)
	}
	return unlessGone(client.CoreV1().Namespaces().Delete(ctx, b.Namespace, *metav1.NewPreconditionDeleteOptions(string(namespace.UID))))
}

// release takes Berth's objects out of an adopted namespace. Its Pod Security level stays.
func (b Binding) release(ctx context.Context, client kubernetes.Interface, namespace *corev1.Namespace) error {
	if err := errors.Join(
		remove(ctx, client.RbacV1().RoleBindings(b.Namespace), tenantRole),
		remove(ctx, client.RbacV1().RoleBindings(b.Namespace), networkRole),
		remove(ctx, client.RbacV1().RoleBindings(b.Namespace), kindsRole),
		remove(ctx, client.RbacV1().Roles(b.Namespace), kindsRole),
		remove(ctx, client.CoreV1().ResourceQuotas(b.Namespace), policyName),
		remove(ctx, client.CoreV1().LimitRanges(b.Namespace), policyName),
		b.removeIsolation(ctx, client),
	); err != nil {
		return err
	}
	return amend(ctx, client.CoreV1().Namespaces(), namespace.Name, func(n *corev1.Namespace) {
		grant.Erase(&n.ObjectMeta)
		delete(n.Annotations, bindingAnnotation)
	})
}

type deleter interface {
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

func remove(ctx context.Context, from deleter, name string) error {
	return unlessGone(from.Delete(ctx, name, metav1.DeleteOptions{}))
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
