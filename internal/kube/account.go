package kube

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	serverAccount = "berth"
	serverRole    = "berth:server"
)

// Apply makes Berth the owner of the fields that it sends, whoever changed them last.
var Apply = metav1.ApplyOptions{FieldManager: "berth", Force: true}

// CreateAccount uses an admin's access to give Berth a ServiceAccount with Rights and QueueRights, and returns
// a kubeconfig that holds nothing but its token. Repeating it returns the same token.
func CreateAccount(ctx context.Context, admin *rest.Config) ([]byte, error) {
	client, err := NewClients(admin)
	if err != nil {
		return nil, err
	}
	if err := applyAccount(ctx, client); err != nil {
		return nil, fmt.Errorf("create ServiceAccount %s/%s: %w", SystemNamespace, serverAccount, err)
	}
	token, err := lastingToken(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("get a token for ServiceAccount %s/%s: %w", SystemNamespace, serverAccount, err)
	}
	return Kubeconfig(WithToken(admin, token), serverAccount, "")
}

func applyAccount(ctx context.Context, client kubernetes.Interface) error {
	if _, err := client.CoreV1().Namespaces().Apply(ctx, corev1ac.Namespace(SystemNamespace), Apply); err != nil {
		return err
	}
	if _, err := client.CoreV1().ServiceAccounts(SystemNamespace).Apply(ctx, corev1ac.ServiceAccount(serverAccount, SystemNamespace), Apply); err != nil {
		return err
	}
	if _, err := client.RbacV1().ClusterRoles().Apply(ctx, ClusterRole(serverRole, allRights()), Apply); err != nil {
		return err
	}
	_, err := client.RbacV1().ClusterRoleBindings().Apply(ctx, rbacv1ac.ClusterRoleBinding(serverRole).
		WithRoleRef(rbacv1ac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName(serverRole)).
		WithSubjects(rbacv1ac.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(SystemNamespace).WithName(serverAccount)), Apply)
	return err
}

// RenewRights brings the role of the account that CreateAccount made up to those, which that account may do itself.
// It reports whether the client then has them all. Any other credential is its owner's to widen, and is left alone.
func RenewRights(ctx context.Context, client kubernetes.Interface) bool {
	self, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil || self.Status.UserInfo.Username != serviceaccount.MakeUsername(SystemNamespace, serverAccount) {
		return false
	}
	if _, err := client.RbacV1().ClusterRoleBindings().Get(ctx, serverRole, metav1.GetOptions{}); err != nil {
		return false
	}
	if _, err := client.RbacV1().ClusterRoles().Apply(ctx, ClusterRole(serverRole, allRights()), Apply); err != nil {
		return false
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Second, true, func(ctx context.Context) (bool, error) {
		missing, err := missingOf(ctx, client, allRights())
		return len(missing) == 0, err
	}) == nil
}

// lastingToken asks the token controller, since managed clusters cap requested tokens at a day or two.
func lastingToken(ctx context.Context, client kubernetes.Interface) (token string, err error) {
	request := corev1ac.Secret(serverAccount+"-token", SystemNamespace).
		WithType(corev1.SecretTypeServiceAccountToken).
		WithAnnotations(map[string]string{corev1.ServiceAccountNameKey: serverAccount})
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		secret, err := client.CoreV1().Secrets(SystemNamespace).Apply(ctx, request, Apply)
		if err != nil {
			return false, err
		}
		token = string(secret.Data[corev1.ServiceAccountTokenKey])
		return token != "", nil
	})
	return token, err
}

// ClusterRole is a role with these rules, ready to apply.
func ClusterRole(name string, rules []rbacv1.PolicyRule) *rbacv1ac.ClusterRoleApplyConfiguration {
	role := rbacv1ac.ClusterRole(name)
	for _, rule := range rules {
		role.WithRules(rbacv1ac.PolicyRule().WithAPIGroups(rule.APIGroups...).WithResources(rule.Resources...).WithVerbs(rule.Verbs...))
	}
	return role
}
