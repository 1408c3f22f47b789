package workspace

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
)

const (
	// Label holds the workspace's name, on its namespace and on every object of its binding.
	Label             = "berth.sh/workspace"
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
func (b Binding) ensureBounds(ctx context.Context, client kubernetes.Interface) error {
	meta := b.meta(b.Namespace, policyName)
	quota := b.resourceQuota(meta)
	limitRange, err := b.limitRange(meta)
	if err != nil {
		return err
	}
	_, errQuota := ensureAnew(ctx, client.CoreV1().ResourceQuotas(b.Namespace), quota, func(q *corev1.ResourceQuota) { q.Spec = quota.Spec })
	_, errLimits := ensure(ctx, client.CoreV1().LimitRanges(b.Namespace), limitRange, func(l *corev1.LimitRange) { l.Spec = limitRange.Spec })
	return errors.Join(errQuota, errLimits)
}

func (b Binding) ensureAccess(ctx context.Context, client kubernetes.Interface) error {
	account := &corev1.ServiceAccount{ObjectMeta: b.meta(kube.SystemNamespace, b.account())}
	if _, err := ensure(ctx, client.CoreV1().ServiceAccounts(kube.SystemNamespace), account, func(*corev1.ServiceAccount) {}); err != nil {
		return err
	}
	return b.ensureRoleBinding(ctx, client, tenantRole)
}

func (b Binding) ensureRoleBinding(ctx context.Context, client kubernetes.Interface, role string) error {
	_, err := ensureAnew(ctx, client.RbacV1().RoleBindings(b.Namespace), &rbacv1.RoleBinding{ObjectMeta: b.meta(b.Namespace, role)}, func(r *rbacv1.RoleBinding) {
		r.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}
		r.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: kube.SystemNamespace, Name: b.account()}}
	})
	return err
}

// ensureNetwork gives the namespace either Berth's policy, or the right to write its own.
func (b Binding) ensureNetwork(ctx context.Context, client kubernetes.Interface) error {
	if !b.Isolated {
		return errors.Join(b.removeIsolation(ctx, client), b.ensureRoleBinding(ctx, client, networkRole))
	}
	policies := client.NetworkingV1().NetworkPolicies(b.Namespace)
	_, err := ensure(ctx, policies, &networkingv1.NetworkPolicy{ObjectMeta: b.meta(b.Namespace, policyName)}, func(p *networkingv1.NetworkPolicy) {
		metav1.SetMetaDataLabel(&p.ObjectMeta, Label, b.Workspace)
		p.Spec = isolation()
	})
	return errors.Join(err, remove(ctx, client.RbacV1().RoleBindings(b.Namespace), networkRole))
}

// removeIsolation goes by Berth's label, since a chart may have a policy of that name.
func (b Binding) removeIsolation(ctx context.Context, client kubernetes.Interface) error {
	policies := client.NetworkingV1().NetworkPolicies(b.Namespace)
	mine, err := policies.List(ctx, metav1.ListOptions{LabelSelector: Label, FieldSelector: "metadata.name=" + policyName})
	if err != nil || len(mine.Items) == 0 {
		return err
	}
	return remove(ctx, policies, policyName)
}

// isolation admits the namespace's own pods, and those of namespaces that are no workspace's: ingress controllers, monitoring.
func isolation() networkingv1.NetworkPolicySpec {
	noWorkspace := metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: Label, Operator: metav1.LabelSelectorOpDoesNotExist}}}
	return networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{
			{PodSelector: &metav1.LabelSelector{}},
			{NamespaceSelector: &noWorkspace},
		}}},
	}
}
