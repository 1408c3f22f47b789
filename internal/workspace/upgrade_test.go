package workspace

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/secret"
)

// firstRights are what the first release asked of its credential, and firstCluster is what it and its tenants left behind.
const (
	firstRights = `[{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]},
  {apiGroups: [""], resources: [namespaces, serviceaccounts, secrets, resourcequotas, limitranges], verbs: [create, update, patch, delete]},
  {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]},
  {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, update, patch, delete]},
  {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create, update, patch, delete]},
  {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [create, update, patch, bind, escalate]}]`
	firstCluster = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "berth:server"}, rules: ` + firstRights + `}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "berth:tenant"}, aggregationRule: {clusterRoleSelectors: [
  {matchLabels: {berth.sh/aggregate-to-tenant: "true"}},
  {matchLabels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}, matchExpressions: [{key: kubernetes.io/bootstrapping, operator: DoesNotExist}]}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: flux-edit, labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}},
  rules: [{apiGroups: [helm.toolkit.fluxcd.io], resources: ["*"], verbs: [create, delete, patch, update]}]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {berth.sh/workspace: lab}, annotations: {berth.sh/binding: first-binding}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
---
{apiVersion: helm.toolkit.fluxcd.io/v1, kind: HelmRelease, metadata: {name: of-a-chart, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-namespace: lab}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: kept-flux}, roleRef: {kind: ClusterRole, name: flux-edit}, subjects: [{kind: ServiceAccount, name: default}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: model}, spec: {priorityClassName: system-node-critical, tolerations: [{operator: Exists}],
  containers: [{name: a, image: a, resources: {limits: {cpu: 100m, nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: pinned}, spec: {nodeName: node-1, containers: [{name: a, image: a, resources: {limits: {cpu: 100m}}}]}}`
	firstPolicy = `{"quota":{"requests.cpu":"8","requests.storage":"200","requests.nvidia.com/gpumem":"40Gi"},"limits":{"container":{"max":{"cpu":"8"}}},"podSecurity":"baseline"}`
)

// TestAClusterOfTheFirstRelease changes what all tests of a sandbox share, so it has its own. Its steps build on each other.
func TestAClusterOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	ctx, private, d := t.Context(), sandboxtest.Private(t, sandbox.Options{}), dbtest.Open(t, dbtest.SQLiteFile(t))
	f := fixture{New(d, cluster.New(d, must(secret.Parse(secret.NewKey())))), private.Cluster}
	f.register(t, "c")
	admin, pods := f.sandbox.Client, f.sandbox.Client.CoreV1().Pods("lab")
	f.sandbox.Define(t, "HelmRelease.helm.toolkit.fluxcd.io")
	f.sandbox.Apply(t, "lab", firstCluster)
	check(f.Create(ctx, NewWorkspace{Name: "lab"}))
	must(d.Exec(ctx, `INSERT INTO bindings (workspace, cluster, id, namespace, namespace_uid, adopted, policy, problem, updated_at)
		VALUES ('lab', 'c', 'first-binding', 'lab', '', FALSE, $1, '', $2)`, firstPolicy, db.Now()))
	sandboxtest.Eventually(t, func() error {
		if role := must(admin.RbacV1().ClusterRoles().Get(ctx, tenantRole, get)); len(role.Rules) == 0 || must(pods.Get(ctx, "model", get)).Status.Phase != corev1.PodRunning {
			return fmt.Errorf("the role has gathered nothing yet, or the pod does not run")
		}
		return nil
	})
	refused := func(client kubernetes.Interface, spec func(*corev1.PodSpec)) error {
		pod := barePod()
		spec(&pod.Spec)
		_, err := client.CoreV1().Pods("lab").Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	asking := func(name corev1.ResourceName) func(*corev1.PodSpec) {
		return func(spec *corev1.PodSpec) {
			spec.Containers[0].Resources.Limits = must(Amounts{string(name): "1"}.parse(""))
		}
	}

	t.Log("a credential that is not Berth's to widen is reported, and the rest is applied")
	f.sandbox.Apply(t, "", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: by-hand}, roleRef: {kind: ClusterRole, name: "berth:server"},
  subjects: [{kind: ServiceAccount, name: berth, namespace: berth-system}]}`)
	check(admin.RbacV1().ClusterRoleBindings().Delete(ctx, "berth:server", metav1.DeleteOptions{}))
	wantError(t, f.Repair(ctx, "c"), fault.Unavailable, "does not enforce grants")
	if problem := must(f.clusters.Probe(ctx, "c")).Problem; !strings.Contains(problem, "create validatingadmissionpolicies") || !strings.Contains(must(f.Binding(ctx, "lab", "c")).Problem, "lists the rights that it lacks") {
		t.Errorf("the cluster's problem is %q", problem)
	}
	_, err := f.Bind(ctx, f.workspace(t), "c", BindingRequest{}, etag.Condition{})
	wantError(t, err, fault.Unavailable, "does not enforce grants")
	if hint := fault.CommandLineOf(err); hint != "`berth cluster get c`" {
		t.Errorf("the hint is %q", hint)
	}

	t.Log("the account that Berth made renews its own role")
	own := kubernetes.NewForConfigOrDie(must(clientcmd.RESTConfigFromKubeConfig(must(kube.CreateAccount(ctx, f.sandbox.Config)))))
	f.sandbox.Apply(t, "", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "berth:server"}, rules: `+firstRights+`}`)
	check(f.Repair(ctx, "c"))
	if missing := must(kube.MissingRights(ctx, own)); len(missing) > 0 {
		t.Errorf("it still may not %q", missing)
	}
	b := must(f.Binding(ctx, "lab", "c"))
	f.awaitControllers(ctx, b)
	tenant := must(f.tenant(ctx, b))

	t.Log("the new rules hold, and what ran stays")
	sandboxtest.Eventually(t, func() error {
		if may(t, tenant, "lab", "create helm.toolkit.fluxcd.io helmreleases") || !may(t, tenant, "lab", "create monitoring.coreos.com servicemonitors") {
			return fmt.Errorf("the tenant's role has the wrong custom kinds")
		}
		return nil
	})
	for _, spec := range []func(*corev1.PodSpec){asking("nvidia.com/gpu"), func(s *corev1.PodSpec) { s.NodeName = "node-1" }} {
		if err := refused(tenant, spec); !apierrors.IsForbidden(err) {
			t.Errorf("a new pod gets past the rules: %v", err)
		}
	}
	model := must(tenant.CoreV1().Pods("lab").Patch(ctx, "model", types.MergePatchType, []byte(`{"metadata": {"labels": {"a": "b"}}}`), metav1.PatchOptions{}))
	if policies := must(admin.NetworkingV1().NetworkPolicies("lab").List(ctx, metav1.ListOptions{})); model.Status.Phase != corev1.PodRunning || len(policies.Items) > 0 {
		t.Errorf("the pod is %s, and the namespace has %d NetworkPolicies", model.Status.Phase, len(policies.Items))
	}
	state := must(f.State(ctx, "lab", "c"))
	for _, want := range []string{
		"pod model names priority class system-node-critical", "pod model tolerates every taint", "--quota nvidia.com/gpu=AMOUNT", "pod pinned names node node-1",
		"--kind helmreleases.helm.toolkit.fluxcd.io", "RoleBinding kept-flux", "did you mean 40960?", "means 200 bytes",
	} {
		if warnings := fmt.Sprint(state.Warnings); !strings.Contains(warnings, want) || strings.Contains(warnings, "model names node") {
			t.Errorf("the warnings lack %q, or blame a pod for the scheduler's choice: %s", want, warnings)
		}
	}
	if state.Defaults.DefaultRequest["cpu"] != "100m" || state.Quota["requests.nvidia.com/gpu"] != "0" {
		t.Errorf("defaults %v, quota %v", state.Defaults, state.Quota)
	}

	t.Log("an accelerator that comes between two repairs is refused, and then shows")
	private.AddNode(t, sandbox.NewNode("amd", map[string]string{"cpu": "8", "memory": "8Gi", "amd.com/gpu": "4", "vpc.amazonaws.com/pod-eni": "9"}))
	f.sandbox.Apply(t, "", `
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: npu.example.com}, spec: {extendedResourceName: example.com/npu}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: ordinary}, value: 10, globalDefault: true}`)
	if err := refused(tenant, asking("amd.com/gpu")); !apierrors.IsForbidden(err) {
		t.Errorf("a new accelerator: %v", err)
	}
	sandboxtest.Eventually(t, func() error {
		pod, err := tenant.CoreV1().Pods("lab").Create(ctx, barePod(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if check(err); pod.Spec.PriorityClassName != "ordinary" {
			return fmt.Errorf("the new default class is not applied yet")
		}
		return nil
	})
	check(f.Repair(ctx, "c"))
	const devices = "npu.example.com.deviceclass.resource.k8s.io/devices"
	if quota := must(f.State(ctx, "lab", "c")).Quota; quota["requests.amd.com/gpu"] != "0" || quota[devices] != "0" || quota["requests.vpc.amazonaws.com/pod-eni"] != "" {
		t.Errorf("the quota is %v", quota)
	}

	t.Log("grants widen one workspace")
	b.Quota["example.com/npu"], b.Grants = "1", Grants{Kinds: []string{"HelmRelease.helm.toolkit.fluxcd.io"}, Unlimited: []string{"amd.com/gpu"}, NodeName: true}
	state = must(f.Bind(ctx, "lab", "c", BindingRequest{Policy: b.Policy}, etag.Condition{}))
	sandboxtest.Eventually(t, func() error {
		if !may(t, tenant, "lab", "create helm.toolkit.fluxcd.io helmreleases") {
			return fmt.Errorf("the kind is not granted")
		}
		return refused(tenant, asking("amd.com/gpu"))
	})
	terms, _ := grant.Of(must(admin.CoreV1().Namespaces().Get(ctx, "lab", get)))
	if _, zeroed := state.Quota[devices]; zeroed || !strings.Contains(fmt.Sprint(terms.Accelerators), grant.ClassResource("npu.example.com")) {
		t.Errorf("an extended resource should open the class that serves it: %v, %v", state.Quota, terms.Accelerators)
	}
	if other := f.bound(t, Policy{}); may(t, must(f.tenant(ctx, other)), other.Namespace, "create helm.toolkit.fluxcd.io helmreleases") {
		t.Error("another workspace got the kind too")
	}

	t.Log("a cluster that cannot narrow NetworkPolicies refuses a member's, and takes Berth's")
	b.Isolated = new(true)
	must(f.Bind(ctx, "lab", "c", BindingRequest{Policy: b.Policy}, etag.Condition{}))
	_, narrowing := grant.NarrowingPolicy()
	check(admin.AdmissionregistrationV1().MutatingAdmissionPolicyBindings().Delete(ctx, narrowing.Name, metav1.DeleteOptions{}))
	direct := must(f.TenantConfig(ctx, b, minTokenLifetime))
	direct.WrapTransport = nil
	sandboxtest.Eventually(t, func() error {
		if err := applyPolicy(t, kubernetes.NewForConfigOrDie(direct), "lab", admitsEveryone); !apierrors.IsForbidden(err) {
			return fmt.Errorf("an open policy is not refused: %w", err)
		}
		return nil
	})
	check(applyPolicy(t, tenant, "lab", admitsEveryone))
}

func TestKindsThatCannotBeGranted(t *testing.T) {
	f := newFixture(t)
	for kind, want := range map[string]string{"clusterroles.rbac.authorization.k8s.io": "the whole cluster", "ResourceQuota": "their own bounds"} {
		_, err := f.Bind(t.Context(), f.workspace(t), "c", BindingRequest{Policy: Policy{Grants: Grants{Kinds: []string{kind}}}}, etag.Condition{})
		wantError(t, err, fault.Invalid, want)
	}
}
