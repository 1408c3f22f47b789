package workspace

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// admitsEveryone is what Bitnami's charts bring.
const admitsEveryone = `{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "db"}, "spec": {"podSelector": {"matchLabels": {"app": "db"}},
	"policyTypes": ["Ingress", "Egress"], "egress": [{}], "ingress": [{"ports": [{"port": 5432}]}]}}`

func applyPolicy(t *testing.T, client kubernetes.Interface, namespace, manifest string) error {
	_, err := client.NetworkingV1().NetworkPolicies(namespace).Patch(t.Context(), "db", types.ApplyPatchType, []byte(manifest), metav1.PatchOptions{FieldManager: "helm"})
	return err
}

// reaches evaluates a namespace's policies as the API defines them. from is a namespace, or an address outside the cluster.
// A block is taken to hold a pod's address too, as it does under most network plugins.
func (f fixture) reaches(t *testing.T, from, namespace, app string, port int) bool {
	selects := func(selector *metav1.LabelSelector, set labels.Set) bool {
		return must(metav1.LabelSelectorAsSelector(selector)).Matches(set)
	}
	address, err := netip.ParseAddr(from)
	isPod := err != nil
	if isPod {
		address = netip.MustParseAddr("10.244.1.7")
	}
	admits := func(peer networkingv1.NetworkPolicyPeer) bool {
		switch {
		case peer.IPBlock != nil:
			return netip.MustParsePrefix(peer.IPBlock.CIDR).Contains(address)
		case !isPod, peer.PodSelector != nil && !selects(peer.PodSelector, nil):
			return false
		case peer.NamespaceSelector == nil:
			return from == namespace
		}
		return selects(peer.NamespaceSelector, must(f.sandbox.Client.CoreV1().Namespaces().Get(t.Context(), from, get)).Labels)
	}
	onPort := func(p networkingv1.NetworkPolicyPort) bool { return p.Port.IntValue() == port }
	selected := false
	for _, policy := range must(f.sandbox.Client.NetworkingV1().NetworkPolicies(namespace).List(t.Context(), metav1.ListOptions{})).Items {
		if !selects(&policy.Spec.PodSelector, labels.Set{"app": app}) {
			continue
		}
		selected = true
		for _, rule := range policy.Spec.Ingress {
			if (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, onPort)) && (len(rule.From) == 0 || slices.ContainsFunc(rule.From, admits)) {
				return true
			}
		}
	}
	return !selected
}

func (f fixture) awaitReach(t *testing.T, want bool, from, namespace, app string, port int) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		if f.reaches(t, from, namespace, app, port) != want {
			return fmt.Errorf("that %s reaches %s on port %d should be %v", from, app, port, want)
		}
		return nil
	})
}

func TestANewBindingKeepsOthersOutWhateverItsChartsBring(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), newFixture(t)
	b, other, platform := f.bound(t, Policy{}), f.bound(t, Policy{}), f.sandbox.Namespace(t)
	const outside = "203.0.113.5"
	go func() { _ = f.Follow(ctx, "c") }()
	member := f.deployer(t, b, "ann")
	sandboxtest.Eventually(t, func() error { return applyPolicy(t, member, b.Namespace, admitsEveryone) })
	for from, want := range map[string]bool{b.Namespace: true, platform: true, other.Namespace: false, outside: false} {
		if f.reaches(t, from, b.Namespace, "db", 5432) != want {
			t.Errorf("that %s reaches the database should be %v", from, want)
		}
	}

	services := member.CoreV1().Services(b.Namespace)
	must(services.Create(ctx, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeLoadBalancer, Selector: map[string]string{"app": "web"}, Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt(8080)}},
	}}, metav1.CreateOptions{}))
	f.awaitReach(t, true, outside, b.Namespace, "web", 8080)
	if f.reaches(t, other.Namespace, b.Namespace, "web", 9090) || f.reaches(t, other.Namespace, b.Namespace, "db", 8080) {
		t.Error("a LoadBalancer opened more than its port on its pods")
	}
	policies := member.NetworkingV1().NetworkPolicies(b.Namespace)
	for _, name := range []string{policyName, servicePolicyPrefix + "web"} {
		_, err := policies.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata": {"labels": null}}`), metav1.PatchOptions{})
		if !apierrors.IsForbidden(err) || !apierrors.IsForbidden(policies.Delete(ctx, name, metav1.DeleteOptions{})) {
			t.Errorf("a member can change or delete NetworkPolicy %s: %v", name, err)
		}
	}
	if err := policies.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: Label}); !apierrors.IsForbidden(err) {
		t.Errorf("deleting them all: %v", err)
	}
	must(services.Patch(ctx, "web", types.MergePatchType, []byte(`{"spec": {"type": "ClusterIP"}}`), metav1.PatchOptions{}))
	f.awaitReach(t, false, outside, b.Namespace, "web", 8080)

	must(f.Bind(ctx, b.Workspace, "c", BindingRequest{Policy: Policy{Grants: Grants{AllowFrom: []string{other.Workspace, "203.0.113.0/24"}}}}, etag.Condition{}))
	if !f.reaches(t, other.Namespace, b.Namespace, "db", 5432) || !f.reaches(t, outside, b.Namespace, "web", 1) || f.reaches(t, "198.51.100.1", b.Namespace, "web", 1) {
		t.Error("allowFrom should admit its sources, and no others")
	}
	must(f.Bind(ctx, b.Workspace, "c", BindingRequest{Policy: Policy{Isolated: new(false)}}, etag.Condition{}))
	if must(f.Bind(ctx, b.Workspace, "c", BindingRequest{}, etag.Condition{})).IsIsolated() || !f.reaches(t, other.Namespace, b.Namespace, "web", 1) {
		t.Error("an open binding should stay open until an admin says otherwise")
	}
}

func TestIsolatingNarrowsWhatIsThereAndLeavesItHelms(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), newFixture(t)
	b, other := f.bound(t, Policy{Isolated: new(false)}), f.bound(t, Policy{})
	helm := must(f.tenant(ctx, b))
	check(applyPolicy(t, helm, b.Namespace, admitsEveryone))
	if !f.reaches(t, other.Namespace, b.Namespace, "db", 5432) {
		t.Error("a policy was narrowed in an open binding")
	}
	if state := must(f.Bind(ctx, b.Workspace, "c", BindingRequest{Policy: Policy{Isolated: new(true)}}, etag.Condition{})); len(state.Warnings) > 0 || f.reaches(t, other.Namespace, b.Namespace, "db", 5432) {
		t.Errorf("the chart's policy defeats the isolation: %v", state.Warnings)
	}
	check(applyPolicy(t, helm, b.Namespace, strings.Replace(admitsEveryone, "5432", "5433", 1)))

	f.sandbox.Apply(t, b.Namespace, strings.Replace(admitsEveryone, `"name": "db"`, `"name": "by-admin"`, 1))
	check(f.Repair(ctx, "c"))
	if warnings := fmt.Sprint(must(f.State(ctx, b.Workspace, "c")).Warnings); !f.reaches(t, other.Namespace, b.Namespace, "db", 5432) || !strings.Contains(warnings, "by-admin") {
		t.Errorf("an admin's policy should stay, with a warning: %s", warnings)
	}
}
