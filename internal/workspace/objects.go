package workspace

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
)

const (
	// Label holds the workspace's name, on its namespace and on every object of its binding.
	Label             = grant.WorkspaceLabel
	bindingAnnotation = "berth.sh/binding"
	podSecurityLabel  = "pod-security.kubernetes.io/enforce"
	// policyName names the ResourceQuota, the LimitRange and the NetworkPolicy.
	policyName = "workspace"
)

// account is the ServiceAccount that acts for the workspace. The id keeps a later binding
// of the same namespace from inheriting its tokens or what was granted to it.
func (b Binding) account() string {
	return fmt.Sprintf("tenant-%s-%s", b.Namespace, b.id[len(b.id)-8:])
}

func (b Binding) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{Label: b.Workspace}}
}

func (b Binding) ensureNamespace(ctx context.Context, client kubernetes.Interface) (*corev1.Namespace, error) {
	foreign := false
	namespace, err := ensure(ctx, client.CoreV1().Namespaces(), &corev1.Namespace{ObjectMeta: b.meta("", b.Namespace)}, func(n *corev1.Namespace) {
		if foreign = n.UID != "" && !b.owns(n); !foreign {
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, bindingAnnotation, b.id)
			metav1.SetMetaDataLabel(&n.ObjectMeta, Label, b.Workspace)
			metav1.SetMetaDataLabel(&n.ObjectMeta, podSecurityLabel, b.PodSecurity)
		}
	})
	if foreign {
		return nil, fault.Conflict.Fieldf("namespace", "namespace %s was made by someone else: an admin must adopt it, or remove the binding", b.Namespace)
	}
	return namespace, err
}

// ensureBounds comes before ensureAccess, so that a tenant never has rights without limits.
func (b Binding) ensureBounds(ctx context.Context, client kubernetes.Interface, offered offer) error {
	meta := b.meta(b.Namespace, policyName)
	quota := b.resourceQuota(meta, offered)
	limitRange, err := b.limitRange(meta)
	if err != nil {
		return err
	}
	_, errQuota := ensureAnew(ctx, client.CoreV1().ResourceQuotas(b.Namespace), quota, func(q *corev1.ResourceQuota) { q.Spec = quota.Spec })
	_, errLimits := ensure(ctx, client.CoreV1().LimitRanges(b.Namespace), limitRange, func(l *corev1.LimitRange) { l.Spec = limitRange.Spec })
	return errors.Join(errQuota, errLimits)
}

// ensureTerms comes after ensureBounds, so that an accelerator is counted before it is allowed.
func (b Binding) ensureTerms(ctx context.Context, client kubernetes.Interface, offered offer) error {
	return amend(ctx, client.CoreV1().Namespaces(), b.Namespace, func(n *corev1.Namespace) {
		if b.owns(n) {
			b.terms(offered).Write(&n.ObjectMeta)
		}
	})
}

func (b Binding) ensureAccess(ctx context.Context, client kubernetes.Interface) error {
	account := &corev1.ServiceAccount{ObjectMeta: b.meta(kube.SystemNamespace, b.account())}
	if _, err := ensure(ctx, client.CoreV1().ServiceAccounts(kube.SystemNamespace), account, func(*corev1.ServiceAccount) {}); err != nil {
		return err
	}
	return b.ensureRoleBinding(ctx, client, "ClusterRole", tenantRole)
}

func (b Binding) ensureRoleBinding(ctx context.Context, client kubernetes.Interface, kind, role string) error {
	_, err := ensureAnew(ctx, client.RbacV1().RoleBindings(b.Namespace), &rbacv1.RoleBinding{ObjectMeta: b.meta(b.Namespace, role)}, func(r *rbacv1.RoleBinding) {
		r.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: role}
		r.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: kube.SystemNamespace, Name: b.account()}}
	})
	return err
}
