package grant

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The pods, Services and routes that an operator makes meet the other rules, whoever sends them. These rules are for what an
// operator would do on a tenant's behalf that the tenant may not do itself. A grant of the kind lifts each.

// kindGranted is CEL for whether the kind of a request was granted.
var kindGranted = fmt.Sprintf(`%s.exists(kind, kind in [request.resource.resource + '.' + request.resource.group, '*.' + request.resource.group])`, granted("kinds"))

func (t Terms) grantsKind(resource, group string) bool {
	return slices.Contains(t.Kinds, resource+"."+group) || slices.Contains(t.Kinds, "*."+group)
}

// openTriggers need no credentials, and name no address for KEDA to call.
var openTriggers = []string{"cpu", "memory", "cron", "kubernetes-workload"}

const sharedCredentials = "ClusterTriggerAuthentication"

// KEDA runs outside every workspace, so no isolation keeps it out, and it holds the credentials of the whole cluster.
var scalerRule = rule{
	name: "berth-scalers", code: "security/scaler",
	problem: "has KEDA call a service or use the cluster's credentials, for which workspace WORKSPACE needs a grant of WHAT",
	instead: "scale by cpu, memory, cron or kubernetes-workload, with no " + sharedCredentials,
	command: "berth workspace grant WORKSPACE --kind WHAT",
	matches: match(writing, "keda.sh", "scaledobjects", "scaledjobs"),
	when:    `has(object.spec) && (oldObject == null || oldObject.?spec.?triggers != object.spec.?triggers)`,
	refused: fmt.Sprintf(`[request.resource.resource + '.keda.sh'].filter(name, !%s && object.spec.?triggers.orValue([]).exists(trigger,
		!(trigger.?type.orValue('') in '%s'.split(',')) || trigger.?authenticationRef.?kind.orValue('') == '%s'))`, kindGranted, join(openTriggers), sharedCredentials),
}

func (t Terms) judgeScaler(object, old *unstructured.Unstructured) []Refusal {
	resource, triggers := strings.ToLower(object.GetKind())+"s", at[[]any](object.Object, "spec", "triggers")
	if t.grantsKind(resource, "keda.sh") || reflect.DeepEqual(triggers, at[[]any](old.Object, "spec", "triggers")) {
		return nil
	}
	var refusals []Refusal
	for i, trigger := range triggers {
		if !slices.Contains(openTriggers, at[string](trigger, "type")) {
			refusals = append(refusals, t.refuse(&scalerRule, resource+".keda.sh", fmt.Sprintf("spec.triggers[%d].type", i)))
		}
		if at[string](trigger, "authenticationRef", "kind") == sharedCredentials {
			refusals = append(refusals, t.refuse(&scalerRule, resource+".keda.sh", fmt.Sprintf("spec.triggers[%d].authenticationRef.kind", i)))
		}
	}
	return refusals
}

// For an incremental upgrade KubeRay makes a Gateway of the class that a RayService names. Tenants can only attach routes to one.
var gatewayRule = rule{
	name: "berth-gateways", code: "security/gateway",
	problem: "has KubeRay make a Gateway, for which workspace WORKSPACE needs a grant of WHAT",
	instead: "name a Gateway that exists in gatewayRef, or upgrade by NewCluster",
	command: "berth workspace grant WORKSPACE --kind WHAT",
	matches: match(writing, "ray.io", "rayservices"),
	when:    fmt.Sprintf(`%[1]s != '' && (oldObject == null || %[2]s != %[1]s)`, gatewayClassOf("object"), gatewayClassOf("oldObject")),
	refused: `['rayservices.ray.io'].filter(name, !` + kindGranted + `)`,
}

func gatewayClassOf(object string) string {
	return object + `.?spec.?upgradeStrategy.?clusterUpgradeOptions.?gatewayClassName.orValue('')`
}

func (t Terms) judgeRayService(object, old *unstructured.Unstructured) []Refusal {
	path := []string{"spec", "upgradeStrategy", "clusterUpgradeOptions", "gatewayClassName"}
	if class := at[string](object.Object, path...); class == "" || class == at[string](old.Object, path...) || t.grantsKind("rayservices", "ray.io") {
		return nil
	}
	return []Refusal{t.refuse(&gatewayRule, "rayservices.ray.io", "spec.upgradeStrategy.clusterUpgradeOptions.gatewayClassName")}
}
