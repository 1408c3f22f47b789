package grant

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// NetworkPolicies add up, so one rule that admits everyone would undo a binding's isolation. Such a rule is narrowed to
// Insiders, whom Berth's own policy admits anyway. The cluster does that from Kubernetes 1.36, and refuses the rule
// before. Narrowing does it on the way there, so that what Berth deploys works on every version.

const narrowingName = "berth-narrow-network-policies"

// Insiders are the namespace's own pods, and those of namespaces that are no workspace's: ingress controllers, monitoring.
func Insiders() []networkingv1.NetworkPolicyPeer {
	noWorkspace := metav1.LabelSelectorRequirement{Key: WorkspaceLabel, Operator: metav1.LabelSelectorOpDoesNotExist}
	return []networkingv1.NetworkPolicyPeer{
		{PodSelector: &metav1.LabelSelector{}},
		{NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{noWorkspace}}},
	}
}

// Narrow changes the rules of a NetworkPolicy, or of a patch of one, that could admit another workspace. It returns their paths.
func Narrow(policy map[string]any) (fields []string) {
	for i, item := range at[[]any](policy, "spec", "ingress") {
		rule, isMap := item.(map[string]any)
		if from := at[[]any](rule, "from"); isMap && (len(from) == 0 || slices.ContainsFunc(from, admitsOthers)) {
			narrow, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&networkingv1.NetworkPolicyIngressRule{From: Insiders()})
			utilruntime.Must(err) // Every API type has a JSON form.
			rule["from"] = narrow["from"]
			fields = append(fields, fmt.Sprintf("spec.ingress[%d].from", i))
		}
	}
	return fields
}

// admitsOthers is true of any block of addresses, since no API tells which of them pods have.
func admitsOthers(peer any) bool {
	noWorkspace := func(e any) bool {
		return at[string](e, "key") == WorkspaceLabel && at[string](e, "operator") == string(metav1.LabelSelectorOpDoesNotExist)
	}
	return at[any](peer, "ipBlock") != nil ||
		at[any](peer, "namespaceSelector") != nil && !slices.ContainsFunc(at[[]any](peer, "namespaceSelector", "matchExpressions"), noWorkspace)
}

const (
	isOpen = `(size(rule.?from.orValue([])) == 0 || rule.from.exists(peer, has(peer.ipBlock) || has(peer.namespaceSelector) &&
		!peer.namespaceSelector.?matchExpressions.orValue([]).exists(e, e.key == '` + WorkspaceLabel + `' && e.operator == 'DoesNotExist')))`
	// byTenant leaves out Berth, the cluster's admins and its collectors of garbage: they could lift the quota as well.
	byTenant = `!authorizer.group('').resource('resourcequotas').namespace(request.namespace).check('delete').allowed()`
)

var openPolicyRule = rule{
	name: "berth-open-network-policies", label: isolatedLabel,
	problem: "admits other workspaces in WHAT, and workspace WORKSPACE is isolated: deploy it through Berth, which narrows the rule",
	command: "berth workspace bind WORKSPACE --isolated=false",
	matches: match(writing, networkingv1.GroupName, "networkpolicies"),
	when:    `has(object.spec.ingress) && (oldObject == null || oldObject.spec != object.spec) && ` + byTenant,
	refused: `object.spec.ingress.filter(rule, ` + isOpen + `).map(rule, 'spec.ingress')`,
}

var ownPolicyRule = rule{
	name: "berth-own-network-policies", label: isolatedLabel,
	problem: "changes NetworkPolicy WHAT, with which Berth isolates workspace WORKSPACE",
	command: "berth workspace bind WORKSPACE --isolated=false",
	matches: match([]admissionv1.OperationType{admissionv1.Update, admissionv1.Delete}, networkingv1.GroupName, "networkpolicies"),
	when:    `oldObject.metadata.?labels[?'` + WorkspaceLabel + `'].hasValue() && ` + byTenant,
	refused: `[oldObject.metadata.name]`,
}

// NarrowingPolicy is Narrow for a cluster that has MutatingAdmissionPolicies.
func NarrowingPolicy() (*admissionv1.MutatingAdmissionPolicy, *admissionv1.MutatingAdmissionPolicyBinding) {
	patch := `object.spec.ingress.transformList(i, rule, ` + isOpen + `, JSONPatch{op: 'add', path: '/spec/ingress/' + string(i) + '/from', value: [
		dyn({'podSelector': {}}),
		dyn({'namespaceSelector': {'matchExpressions': [{'key': '` + WorkspaceLabel + `', 'operator': 'DoesNotExist'}]}})]})`
	m := mutation(rule{name: narrowingName, label: openPolicyRule.label, matches: openPolicyRule.matches, when: openPolicyRule.when}, patch)
	return m.Policy, m.Binding
}
