package kube

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/kube/kueue"
)

// SystemNamespace holds the accounts that Berth acts through, out of every tenant's reach.
const SystemNamespace = "berth-system"

// Rights is what Berth's own credential must be allowed, cluster-wide. Whoever may write
// roles can grant any right, so this is as good as cluster-admin.
func Rights() []rbacv1.PolicyRule {
	write := []string{"create", "update", "patch", "delete"}
	return []rbacv1.PolicyRule{
		{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch"}},
		{APIGroups: []string{""}, Resources: []string{"namespaces", "serviceaccounts", "secrets", "resourcequotas", "limitranges"}, Verbs: write},
		{APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, Verbs: []string{"create"}},
		{APIGroups: []string{"kueue.x-k8s.io"}, Resources: []string{"workloads"}, Verbs: []string{"patch"}},
		{APIGroups: []string{"networking.k8s.io"}, Resources: []string{"networkpolicies"}, Verbs: write},
		{APIGroups: []string{rbacv1.GroupName}, Resources: []string{"rolebindings"}, Verbs: write},
		{APIGroups: []string{rbacv1.GroupName}, Resources: []string{"roles"}, Verbs: append(write, "bind", "escalate")},
		{APIGroups: []string{rbacv1.GroupName}, Resources: []string{"clusterroles"}, Verbs: []string{"create", "update", "patch", "bind", "escalate"}},
		{APIGroups: []string{"admissionregistration.k8s.io"}, Verbs: []string{"create", "update"}, Resources: []string{
			"validatingadmissionpolicies", "validatingadmissionpolicybindings", "mutatingadmissionpolicies", "mutatingadmissionpolicybindings",
		}},
	}
}

// QueueRights are needed besides, on a cluster that has guarantees. Pods and workloads are created only in dry runs,
// which show what Kueue does to them, and patched only to start those that wait for a queue that has gone.
func QueueRights() []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{
		{APIGroups: []string{kueue.Group}, Resources: []string{"clusterqueues", "cohorts", "localqueues", "resourceflavors"}, Verbs: []string{"create", "update", "patch", "delete"}},
		{APIGroups: []string{kueue.Group}, Resources: []string{"workloads"}, Verbs: []string{"delete"}},
		{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"create", "patch"}},
		{APIGroups: []string{"apps"}, Resources: []string{"deployments", "statefulsets"}, Verbs: []string{"create"}},
		{APIGroups: []string{"leaderworkerset.x-k8s.io"}, Resources: []string{"leaderworkersets"}, Verbs: []string{"create"}},
	}
	for _, group := range kueue.JobGroups() {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: kueue.Jobs[group], Verbs: []string{"patch"}})
	}
	return rules
}

// MissingRights asks the cluster which of Rights the client lacks, and names them: "create namespaces".
func MissingRights(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	return missingOf(ctx, client, Rights())
}

// MissingQueueRights is MissingRights for QueueRights.
func MissingQueueRights(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	return missingOf(ctx, client, QueueRights())
}

func allRights() []rbacv1.PolicyRule { return append(Rights(), QueueRights()...) }

func missingOf(ctx context.Context, client kubernetes.Interface, rules []rbacv1.PolicyRule) ([]string, error) {
	wanted := attributesOf(rules)
	missing := make([]string, len(wanted))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, right := range wanted {
		group.Go(func() error {
			allowed, err := Allowed(ctx, client, right)
			if !allowed {
				missing[i] = describe(right)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(missing, func(right string) bool { return right == "" }), nil
}

// Allowed asks the cluster whether the client may do one thing.
func Allowed(ctx context.Context, client kubernetes.Interface, right authorizationv1.ResourceAttributes) (bool, error) {
	review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

func attributesOf(rules []rbacv1.PolicyRule) []authorizationv1.ResourceAttributes {
	var all []authorizationv1.ResourceAttributes
	for _, rule := range rules {
		for _, name := range rule.Resources {
			resource, subresource, _ := strings.Cut(name, "/")
			for _, verb := range rule.Verbs {
				all = append(all, authorizationv1.ResourceAttributes{
					Verb: verb, Group: rule.APIGroups[0], Resource: resource, Subresource: subresource,
				})
			}
		}
	}
	return all
}

func describe(right authorizationv1.ResourceAttributes) string {
	if right.Resource == "*" {
		return right.Verb + " all resources"
	}
	return right.Verb + " " + strings.TrimSuffix(right.Resource+"/"+right.Subresource, "/")
}
