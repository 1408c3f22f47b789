package workspace

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/kube"
)

const (
	// tenantRole gathers the ClusterRoles that carry aggregateLabel, and what operators offer to editors.
	tenantRole     = "berth:tenant"
	aggregateLabel = "berth.sh/aggregate-to-tenant"
	// networkRole is bound only where the binding is not isolated.
	networkRole = "berth:tenant-network"
)

var (
	reading = []string{"get", "list", "watch"}
	writing = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
)

func rule(verbs []string, group string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{group}, Resources: resources}
}

// tenantRules is what charts need. Unlike the built-in edit and admin roles it cannot impersonate
// accounts or request their tokens. It can write Roles, but without bind and escalate only within these rights.
// Endpoints stay read-only, since writing them steers traffic into other namespaces.
func tenantRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule(writing, "", "configmaps", "events", "persistentvolumeclaims", "pods", "replicationcontrollers", "secrets", "serviceaccounts", "services"),
		rule([]string{"get", "create"}, "", "pods/attach", "pods/exec", "pods/portforward"),
		rule([]string{"create"}, "", "pods/eviction"),
		rule(reading, "", "endpoints", "limitranges", "namespaces", "pods/log", "pods/status", "resourcequotas", "services/status"),
		rule(writing, "apps", "controllerrevisions", "daemonsets", "deployments", "deployments/scale", "replicasets", "replicasets/scale", "statefulsets", "statefulsets/scale"),
		rule(reading, "apps", "daemonsets/status", "deployments/status", "replicasets/status", "statefulsets/status"),
		rule(writing, "autoscaling", "horizontalpodautoscalers"),
		rule(writing, "batch", "cronjobs", "jobs"),
		rule(reading, "batch", "cronjobs/status", "jobs/status"),
		rule(writing, "coordination.k8s.io", "leases"),
		rule(reading, "discovery.k8s.io", "endpointslices"),
		rule(writing, "events.k8s.io", "events"),
		rule(writing, "networking.k8s.io", "ingresses"),
		rule(reading, "networking.k8s.io", "networkpolicies"),
		rule(writing, "policy", "poddisruptionbudgets"),
		rule(writing, rbacv1.GroupName, "rolebindings", "roles"),
		rule(writing, "resource.k8s.io", "resourceclaims", "resourceclaimtemplates"),
	}
}

// prepareCluster applies what all of a cluster's bindings share.
func prepareCluster(ctx context.Context, client kubernetes.Interface) error {
	if _, err := client.CoreV1().Namespaces().Apply(ctx, corev1ac.Namespace(kube.SystemNamespace), kube.Apply); err != nil {
		return err
	}
	for _, role := range []*rbacv1ac.ClusterRoleApplyConfiguration{
		kube.ClusterRole(tenantRole+"-base", tenantRules()).WithLabels(map[string]string{aggregateLabel: "true"}),
		kube.ClusterRole(networkRole, []rbacv1.PolicyRule{rule(writing, "networking.k8s.io", "networkpolicies")}),
		rbacv1ac.ClusterRole(tenantRole).WithAggregationRule(rbacv1ac.AggregationRule().WithClusterRoleSelectors(
			metav1ac.LabelSelector().WithMatchLabels(map[string]string{aggregateLabel: "true"}), addedTo("edit"), addedTo("view"))),
	} {
		if _, err := client.RbacV1().ClusterRoles().Apply(ctx, role, kube.Apply); err != nil {
			return err
		}
	}
	return nil
}

// addedTo selects what was added to a built-in role after the cluster was made, such as an operator's custom resources.
func addedTo(builtIn string) *metav1ac.LabelSelectorApplyConfiguration {
	return metav1ac.LabelSelector().
		WithMatchLabels(map[string]string{"rbac.authorization.k8s.io/aggregate-to-" + builtIn: "true"}).
		WithMatchExpressions(metav1ac.LabelSelectorRequirement().WithKey("kubernetes.io/bootstrapping").WithOperator(metav1.LabelSelectorOpDoesNotExist))
}
