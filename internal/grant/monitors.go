package grant

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const monitorGroup = "monitoring.coreos.com"

// Prometheus would send its own token to a tenant's pod, or scrape other namespaces. A grant of the kind lifts the rule.
var monitorRule = rule{
	name: "berth-monitors", code: "security/monitor",
	problem: "has Prometheus read its own files or another namespace, for which workspace WORKSPACE needs a grant of WHAT",
	instead: "take credentials from a Secret and watch only this namespace",
	command: "berth workspace grant WORKSPACE --kind WHAT",
	matches: match(writing, monitorGroup, "servicemonitors", "podmonitors"),
	when:    `has(object.spec) && (oldObject == null || oldObject.?spec.orValue({}) != object.spec)`,
	variables: []admissionv1.Variable{
		variable("granted", granted("kinds")),
		variable("reachesOut", `object.spec.?namespaceSelector.?any.orValue(false) ||
			object.spec.?namespaceSelector.?matchNames.orValue([]).exists(name, name != request.namespace) ||
			(object.spec.?endpoints.orValue([]) + object.spec.?podMetricsEndpoints.orValue([])).exists(e,
				[e.?bearerTokenFile, e.?tlsConfig.?caFile, e.?tlsConfig.?certFile, e.?tlsConfig.?keyFile].exists(file, file.orValue('') != ''))`),
	},
	refused: `[request.resource.resource + '.' + request.resource.group].filter(kind, variables.reachesOut && !(kind in variables.granted))`,
}

func (t Terms) judgeMonitor(object, old *unstructured.Unstructured) []Refusal {
	kind, spec := strings.ToLower(object.GetKind())+"s."+monitorGroup, object.Object["spec"]
	if slices.Contains(t.Kinds, kind) || reflect.DeepEqual(spec, old.Object["spec"]) {
		return nil
	}
	var fields []string
	foreign := func(name any) bool { return at[string](name) != object.GetNamespace() }
	if at[bool](spec, "namespaceSelector", "any") || slices.ContainsFunc(at[[]any](spec, "namespaceSelector", "matchNames"), foreign) {
		fields = append(fields, "spec.namespaceSelector")
	}
	for _, list := range []string{"endpoints", "podMetricsEndpoints"} {
		for i, endpoint := range at[[]any](spec, list) {
			for _, file := range []string{"bearerTokenFile", "tlsConfig.caFile", "tlsConfig.certFile", "tlsConfig.keyFile"} {
				if at[string](endpoint, strings.Split(file, ".")...) != "" {
					fields = append(fields, fmt.Sprintf("spec.%s[%d].%s", list, i, file))
				}
			}
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return []Refusal{t.refuse(&monitorRule, kind, fields...)}
}
