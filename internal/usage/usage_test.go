package usage

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/secret"
	"github.com/berth-sh/berth/internal/workspace"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPodsOnNodesAreChargedOnce(t *testing.T) {
	sandbox := sandboxtest.Shared(t)
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		ctx, clusters := t.Context(), cluster.New(d, must(secret.Parse(secret.NewKey())))
		m := New(d, clusters, workspace.New(d, clusters))
		must(clusters.Add(ctx, cluster.NewCluster{Name: "c", ClusterAccess: cluster.ClusterAccess{Kubeconfig: string(must(kube.CreateAccount(ctx, sandbox.Config)))}}))
		must(identity.New(d).CreateExternal(ctx, "ann"))
		name := sandboxtest.Name("use")
		if err := m.workspaces.Create(ctx, workspace.NewWorkspace{Name: name}); err != nil {
			t.Fatal(err)
		}
		must(m.workspaces.PutMember(ctx, name, "ann", authz.Viewer, etag.Condition{}))
		must(m.workspaces.Bind(ctx, name, "c", workspace.BindingRequest{Policy: workspace.Policy{Quota: workspace.Amounts{"nvidia.com/gpu": "1"}}}, etag.Condition{}))
		defer func() { _ = m.workspaces.Delete(ctx, name) }()
		sandbox.Apply(t, name, `
{apiVersion: v1, kind: Pod, metadata: {name: placed}, spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 600m, nvidia.com/gpu: 1}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: pending}, spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 9999}}}]}}`)
		var held map[string]holding
		sandboxtest.Eventually(t, func() error {
			if held = must(m.holdings(ctx, "c")); held[name].gpus == 0 {
				return errors.New("the pod is on no node yet")
			}
			return nil
		})

		// One minute, the same again from another replica, a replica that is behind, and an outage of which five minutes count.
		noon := db.Now().Truncate(24 * time.Hour).Add(12 * time.Hour)
		for _, after := range []time.Duration{0, time.Minute, time.Minute, 30 * time.Second, time.Hour} {
			if err := m.charge(ctx, "c", held, noon.Add(after)); err != nil {
				t.Fatal(err)
			}
		}
		must(d.Exec(ctx, `INSERT INTO daily_use VALUES ($1, $2, 1, 1)`, noon.AddDate(0, 0, -2).Format(time.DateOnly), name))
		want := []DailyUse{{noon.Format(time.DateOnly), name, 0.06, 0.1}}
		if diff := cmp.Diff(want, must(m.Read(ctx, authz.Caller{Name: "ann"}, Period{})), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Error(diff)
		}
		for caller, want := range map[authz.Caller]int{{Name: "bob"}: 0, {Name: "root", Admin: true}: 2, {Name: "root", Admin: true, Only: "other"}: 0} {
			if got := must(m.Read(ctx, caller, Period{})); len(got) != want {
				t.Errorf("%+v sees %v", caller, got)
			}
		}
	})
}

func TestCSVHoldsNoFormula(t *testing.T) {
	var file strings.Builder
	err := WriteCSV(&file, []DailyUse{{"2025-01-02", "lab", 1e7, 0.0004}, {"2025-01-02", `=SUM(1,"2")`, 1, 2}})
	want := fmt.Sprintln("day,workspace,cpu_hours,gpu_hours\n2025-01-02,lab,10000000.000,0.000\n" + `2025-01-02,"'=SUM(1,""2"")",1.000,2.000`)
	if err != nil || file.String() != want {
		t.Errorf("%v\n%s", err, &file)
	}
}

func TestEveryAcceleratorIsCharged(t *testing.T) {
	pod := func(requests, status string) string {
		return fmt.Sprintf(`{spec: {containers: [{resources: {requests: {%s}}}]}, status: {%s}}`, requests, status)
	}
	claim := func(name, results string) string {
		return fmt.Sprintf(`{metadata: {name: %s}, status: {allocation: {devices: {results: [%s]}}}}`, name, results)
	}
	const device = "{driver: gpu.example.com},"
	for _, c := range []struct {
		pods, claims string
		want         float64
	}{
		{pod("nvidia.com/mig-1g.5gb: 8", ""), "", 8},
		{pod("amd.com/gpu: 4", "") + "," + pod("google.com/tpu: 4, aws.amazon.com/neuroncore: 2", ""), "", 10},
		{pod("nvidia.com/gpu: 2, nvidia.com/gpumem: 20000, nvidia.com/gpucores: 50", ""), "", 2},
		{pod("aliyun.com/gpu-mem: 8", ""), "", 1},
		{pod("vpc.amazonaws.com/pod-eni: 1, rdma/hca: 1, hugepages-2Mi: 2Mi", ""), claim("nic", "{driver: dra.net}"), 0},
		{"", claim("four", strings.Repeat(device, 4)), 4},
		{pod("example.com/gpu: 2", "extendedResourceClaimStatus: {resourceClaimName: made}"), claim("made", device+device), 2},
	} {
		var pods []*corev1.Pod
		var claims []resourcev1.ResourceClaim
		if err := errors.Join(yaml.Unmarshal([]byte("["+c.pods+"]"), &pods), yaml.Unmarshal([]byte("["+c.claims+"]"), &claims)); err != nil {
			t.Fatal(err)
		}
		if got := heldBy(pods, claims).gpus; got != c.want {
			t.Errorf("%s %s: charged for %g, want %g", c.pods, c.claims, got, c.want)
		}
	}
}
