package workspace

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/kube"
)

const (
	// tenantRole gathers the ClusterRoles that carry aggregateLabel. What operators offer to editors is
	// left out: many of them act on a custom resource with rights of their own, and Flux with cluster-admin's.
	tenantRole     = "berth:tenant"
	aggregateLabel = "berth.sh/aggregate-to-tenant"
	// networkRole is withheld from an isolated binding while no admission policy guards its isolation.
	networkRole = "berth:tenant-network"
)

var (
	reading = []string{"get", "list", "watch"}
	writing = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}

	networkRule = rule(writing, "networking.k8s.io", "networkpolicies")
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

// customRules are for the custom kinds that charts commonly bring, and that act only on their own namespace.
// Admission policies close the hosts, and the fields of monitors, scalers and RayServices, that would reach further.
func customRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule(writing, "autoscaling.k8s.io", "verticalpodautoscalers"),
		rule(writing, "bitnami.com", "sealedsecrets"),
		rule(writing, "cert-manager.io", "certificates", "issuers"),
		rule(reading, "cert-manager.io", "certificaterequests"),
		rule(writing, "gateway.networking.k8s.io", "grpcroutes", "httproutes", "tlsroutes"),
		rule(writing, "jobset.x-k8s.io", "jobsets"),
		// A TriggerAuthentication can have KEDA send its own token, or use its identity in a cloud.
		rule(writing, "keda.sh", "scaledjobs", "scaledobjects"),
		// A LocalQueue can lead to any ClusterQueue, and a Workload holds its own priority.
		rule(reading, "kueue.x-k8s.io", "localqueues", "workloads"),
		rule(writing, "leaderworkerset.x-k8s.io", "leaderworkersets", "leaderworkersets/scale"),
		rule(reading, "metrics.k8s.io", "pods"),
		rule(writing, "monitoring.coreos.com", "podmonitors", "prometheusrules", "servicemonitors"),
		rule(writing, "ray.io", "rayclusters", "rayjobs", "rayservices"),
		rule(writing, "route.openshift.io", "routes"),
		rule([]string{"create"}, "route.openshift.io", "routes/custom-host"),
		// These lie between KServe's services and their pods.
		rule(reading, "serving.knative.dev", "configurations", "revisions", "services"),
	}
}

// ensureRoles applies the roles that all of a cluster's bindings share.
func ensureRoles(ctx context.Context, client kubernetes.Interface) error {
	gathered := map[string]string{aggregateLabel: "true"}
	for _, role := range []*rbacv1ac.ClusterRoleApplyConfiguration{
		kube.ClusterRole(tenantRole+"-base", append(tenantRules(), customRules()...)).WithLabels(gathered),
		kube.ClusterRole(networkRole, []rbacv1.PolicyRule{networkRule}),
		rbacv1ac.ClusterRole(tenantRole).WithAggregationRule(rbacv1ac.AggregationRule().WithClusterRoleSelectors(metav1ac.LabelSelector().WithMatchLabels(gathered))),
	} {
		if _, err := client.RbacV1().ClusterRoles().Apply(ctx, role, kube.Apply); err != nil {
			return err
		}
	}
	return nil
}
