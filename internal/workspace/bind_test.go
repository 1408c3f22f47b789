package workspace

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

var get = metav1.GetOptions{}

func barePod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "bare-"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
}

// objectsOf is what a binding decides of its objects, and their versions.
func (f fixture) objectsOf(t *testing.T, b Binding) (specs []any, versions []string) {
	ctx, core := t.Context(), f.sandbox.Client.CoreV1()
	namespace := must(core.Namespaces().Get(ctx, b.Namespace, get))
	account := must(core.ServiceAccounts(kube.SystemNamespace).Get(ctx, b.account(), get))
	quota := must(core.ResourceQuotas(b.Namespace).Get(ctx, policyName, get))
	limits := must(core.LimitRanges(b.Namespace).Get(ctx, policyName, get))
	role := must(f.sandbox.Client.RbacV1().RoleBindings(b.Namespace).Get(ctx, tenantRole, get))
	return []any{namespace.Labels, namespace.Annotations, quota.Spec, limits.Spec, role.RoleRef, role.Subjects},
		[]string{namespace.ResourceVersion, account.ResourceVersion, string(quota.UID), limits.ResourceVersion, role.ResourceVersion}
}

func TestBindRepeatsAndRepairs(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		ctx, f := t.Context(), fixtureIn(t, d)
		b, core := f.bound(t, Policy{}), f.sandbox.Client.CoreV1()
		specs, versions := f.objectsOf(t, b)
		if level := specs[0].(map[string]string)[podSecurityLabel]; level != "baseline" {
			t.Errorf("Pod Security is %q", level)
		}
		must(f.Bind(ctx, b.Workspace, "c", BindingRequest{}, etag.Condition{}))
		if _, again := f.objectsOf(t, b); !cmp.Equal(versions, again) {
			t.Errorf("repeating the binding wrote objects: %v, then %v", versions, again)
		}

		must(core.Namespaces().Patch(ctx, b.Namespace, types.MergePatchType, []byte(`{"metadata":{"labels":null,"annotations":null}}`), metav1.PatchOptions{}))
		check(remove(ctx, core.ServiceAccounts(kube.SystemNamespace), b.account()))
		check(remove(ctx, core.ResourceQuotas(b.Namespace), policyName))
		check(remove(ctx, f.sandbox.Client.RbacV1().RoleBindings(b.Namespace), tenantRole))
		f.sandbox.Apply(t, b.Namespace, `
{apiVersion: v1, kind: ResourceQuota, metadata: {name: workspace}, spec: {hard: {pods: 99}, scopes: [Terminating]}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: workspace}, spec: {limits: [{type: Pod, max: {cpu: 1}}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: "berth:tenant"}, roleRef: {kind: ClusterRole, name: view}}`)
		check(f.Repair(ctx, "c"))
		if repaired, _ := f.objectsOf(t, b); !cmp.Equal(specs, repaired) {
			t.Error(cmp.Diff(specs, repaired))
		}

		wantError(t, f.clusters.Delete(ctx, "c"), fault.Conflict, "still bound")
		wantError(t, f.DeleteUnbound(ctx, b.Workspace), fault.Conflict, "bound to a cluster meanwhile")
		check(f.Delete(ctx, b.Workspace))
		if namespace, err := core.Namespaces().Get(ctx, b.Namespace, get); !apierrors.IsNotFound(err) && namespace.DeletionTimestamp == nil {
			t.Error("the namespace outlives its workspace")
		}
	})
}

func TestConcurrentChangesEndAsStored(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	b := f.bound(t, Policy{})
	var group sync.WaitGroup
	for pods := range 4 {
		group.Go(func() { _ = f.Repair(ctx, "c") })
		group.Go(func() {
			_, _ = f.Bind(ctx, b.Workspace, "c", BindingRequest{Policy: Policy{Quota: Amounts{"pods": fmt.Sprint(pods)}}}, etag.Condition{})
		})
	}
	group.Wait()
	enforced := amountsOf(must(f.sandbox.Client.CoreV1().ResourceQuotas(b.Namespace).Get(ctx, policyName, get)).Spec.Hard)
	if stored := must(f.Binding(ctx, b.Workspace, "c")).Quota; stored["pods"] != enforced["pods"] {
		t.Errorf("stored %v, enforced %v", stored, enforced)
	}
}

func TestARepairThatOverlapsAnAbandonKeepsTheNamespace(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	b := f.bound(t, Policy{})
	b = must(f.Binding(ctx, b.Workspace, "c"))
	check(f.Abandon(ctx, b, etag.Condition{}))
	check(b.retract(ctx, f.sandbox.Client))
	if must(f.sandbox.Client.CoreV1().Namespaces().Get(ctx, b.Namespace, get)).DeletionTimestamp != nil {
		t.Error("the namespace is being deleted")
	}
	check(b.remove(ctx, f.sandbox.Client))
}

func TestAnExistingNamespaceIsOnlyAdopted(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	mine, theirs, namespace := f.workspace(t), f.workspace(t), f.sandbox.Namespace(t)
	f.register(t, "alias")
	_, err := f.Bind(ctx, mine, "c", BindingRequest{Namespace: namespace}, etag.Condition{})
	wantError(t, err, fault.Conflict, "already exists")
	for _, reserved := range []string{"kube-system", kube.SystemNamespace} {
		_, err = f.Bind(ctx, mine, "c", BindingRequest{Namespace: reserved, Adopt: true}, etag.Condition{})
		wantError(t, err, fault.Invalid, "reserved")
	}

	must(f.Bind(ctx, mine, "c", BindingRequest{Namespace: namespace, Adopt: true}, etag.Condition{}))
	if !must(f.Bind(ctx, mine, "c", BindingRequest{}, etag.Condition{})).Adopted {
		t.Error("repeating the binding forgot that the namespace is adopted")
	}
	for _, cluster := range []string{"c", "alias"} {
		_, err = f.Bind(ctx, theirs, cluster, BindingRequest{Namespace: namespace, Adopt: true}, etag.Condition{})
		wantError(t, err, fault.Conflict, "belongs to another binding")
	}

	check(f.Delete(ctx, mine))
	left := must(f.sandbox.Client.CoreV1().Namespaces().Get(ctx, namespace, get))
	quotas := must(f.sandbox.Client.CoreV1().ResourceQuotas(namespace).List(ctx, metav1.ListOptions{}))
	roles := must(f.sandbox.Client.RbacV1().RoleBindings(namespace).List(ctx, metav1.ListOptions{}))
	if left.DeletionTimestamp != nil || left.Labels[Label] != "" || len(quotas.Items)+len(roles.Items) > 0 {
		t.Errorf("the adopted namespace should stay, without Berth's objects: %+v", left.ObjectMeta)
	}
}

func TestLoweringTheQuotaBelowUseWarns(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	b := f.bound(t, Policy{Quota: Amounts{"cpu": "1", "limits.memory": "1Gi", "nvidia.com/gpu": "1"}})
	must(must(f.tenant(ctx, b)).CoreV1().Pods(b.Namespace).Create(ctx, barePod(), metav1.CreateOptions{}))
	want := Amounts{"requests.cpu": "100m", "limits.memory": "512Mi", "requests.nvidia.com/gpu": "0"}
	sandboxtest.Eventually(t, func() error {
		if used := must(f.State(ctx, b.Workspace, "c")).Used; !cmp.Equal(want, used) {
			return fmt.Errorf("used: %v", used)
		}
		return nil
	})

	lower := BindingRequest{Policy: Policy{Quota: Amounts{"requests.cpu": "50m"}, Limits: Limits{
		Container: Bounds{Max: Amounts{"memory": "4Gi"}}, Pod: Bounds{Max: Amounts{"memory": "2Gi"}},
	}}}
	previewed := must(f.Preview(ctx, b.Workspace, "c", lower)).Warnings
	if stored := must(f.Binding(ctx, b.Workspace, "c")); stored.Quota["requests.cpu"] != "1" {
		t.Errorf("a preview saved %v", stored.Quota)
	}
	saved := must(f.Bind(ctx, b.Workspace, "c", lower, etag.Condition{})).Warnings
	if text := fmt.Sprint(saved); !cmp.Equal(previewed, saved) || len(saved) != 3 ||
		!strings.Contains(text, "50m for CPU is below the 100m in use") || !strings.Contains(text, "4Gi is above the pod's maximum of 2Gi") {
		t.Errorf("previewed %v\nsaved %v", previewed, saved)
	}
}

func TestPoliciesThatAreRefused(t *testing.T) {
	for want, policy := range map[string]Policy{
		`"16GB" is not an amount`:      {Quota: Amounts{"requests.memory": "16GB"}},
		"the quota for gpus":           {Quota: Amounts{"gpus": "1"}},
		"greater than or equal to 0":   {Quota: Amounts{"pods": "-1"}},
		"requests.cpu twice":           {Quota: Amounts{"cpu": "1", "requests.cpu": "2"}},
		"minimum for cpu: min value 2": {Limits: Limits{Container: Bounds{Min: Amounts{"cpu": "2"}, Max: Amounts{"cpu": "1"}}}},
		"a pod's default limit":        {Limits: Limits{Pod: Bounds{DefaultLimit: Amounts{"cpu": "1"}}}},
	} {
		_, err := policy.normalised(Policy{})
		wantError(t, err, fault.Invalid, want)
	}
}
