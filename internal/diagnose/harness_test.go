package diagnose

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

func TestMain(m *testing.M) {
	render.ServeIfWorker()
	sandboxtest.Main(m)
}

// rig is a namespace of the sandbox, in which Helm deploys the release "app".
type rig struct {
	*Release
	t       *testing.T
	cluster *sandboxtest.Cluster
	helm    *action.Configuration
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	release, err := Open(cluster.Config, kinds.Shipped(), namespace, "app")
	must(t, err)
	helm := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	must(t, helm.Init(&genericclioptions.ConfigFlags{KubeConfig: new(cluster.Kubeconfig()), Namespace: &namespace, CacheDir: new(t.TempDir())}, namespace, "secret"))
	return &rig{Release: release, t: t, cluster: cluster, helm: helm}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func chartOf(documents ...string) *chart.Chart {
	return &chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: chart.APIVersionV2, Name: "test", Version: "1.0.0"},
		Values:    map[string]any{"size": "64Mi", "memoryLimit": "64Mi"},
		Templates: []*common.File{{Name: "templates/all.yaml", Data: []byte(strings.Join(documents, "\n---\n"))}},
	}
}

// install waits for hooks only. Its error is Helm's.
func (r *rig) install(documents ...string) error {
	install := action.NewInstall(r.helm)
	install.ReleaseName, install.Namespace, install.DisableOpenAPIValidation = r.name, r.namespace, true
	install.WaitStrategy, install.Timeout = kube.HookOnlyStrategy, 2*time.Minute
	_, err := install.RunWithContext(r.t.Context(), chartOf(documents...), nil)
	return err
}

func (r *rig) upgrade(documents ...string) {
	r.t.Helper()
	upgrade := action.NewUpgrade(r.helm)
	upgrade.Namespace, upgrade.WaitStrategy, upgrade.DisableOpenAPIValidation = r.namespace, kube.HookOnlyStrategy, true
	_, err := upgrade.RunWithContext(r.t.Context(), r.name, chartOf(documents...), nil)
	must(r.t, err)
}

// await returns the first diagnostics whose verdict and codes are as wanted, such as "fails run/quota".
func (r *rig) await(want string) (d *Diagnostics) {
	r.t.Helper()
	sandboxtest.Eventually(r.t, func() (err error) {
		if d, err = r.Diagnose(r.t.Context()); err != nil {
			return err
		}
		got := []string{string(d.Report.Verdict)}
		for _, finding := range d.Report.Findings {
			got = append(got, string(finding.Code))
		}
		if !slices.Equal(got, strings.Fields(want)) {
			return fmt.Errorf("want %s, got %s", want, asJSON(d))
		}
		return nil
	})
	return d
}

// look is one at the latest revision. Helm has finished that, so it is looked at as a resume would.
func (r *rig) look() Look {
	r.t.Helper()
	latest, err := r.latest(r.t.Context())
	must(r.t, err)
	return Look{Goal: Goal{Revision: latest.Version, Since: latest.Info.LastDeployed, Applied: true}, Patience: &Patience{}}
}

// after is what Progress would say if the release stayed as it is for a time.
func (r *rig) after(look Look, passed time.Duration) Progress {
	r.t.Helper()
	awaited, err := r.revisionOf(r.t.Context(), look.Goal)
	must(r.t, err)
	look.Patience = &Patience{}
	g := &glance{Look: look, release: r.Release, began: time.Now()}
	must(r.t, g.observe(r.t.Context(), awaited))
	_, err = g.judge(r.t.Context(), g.began)
	must(r.t, err)
	// The next look may be on another replica.
	stored := asJSON(g.Patience)
	g.Patience = &Patience{}
	must(r.t, json.Unmarshal([]byte(stored), g.Patience))
	progress, err := g.judge(r.t.Context(), g.began.Add(passed))
	must(r.t, err)
	return progress
}

func (r *rig) hopeless() bool { return r.after(r.look(), time.Hour).Hopeless }

func (r *rig) awaitHopeless(want bool) {
	r.t.Helper()
	sandboxtest.Eventually(r.t, func() error {
		if r.hopeless() != want {
			return fmt.Errorf("hopeless is not %v", want)
		}
		return nil
	})
}

func (r *rig) play(pod string, state sandbox.State) {
	r.t.Helper()
	patch := fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, sandbox.StateAnnotation, state)
	_, err := r.cluster.Client.CoreV1().Pods(r.namespace).Patch(r.t.Context(), pod, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	must(r.t, err)
}

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// pods is a pod template. Its one container may get more fields, and its spec too.
type pods struct {
	state                 sandbox.State
	container, spec, more string
}

func (p pods) template(name string) string {
	annotations := p.more
	if p.state != "" {
		annotations = fmt.Sprintf("%s: %s, %s", sandbox.StateAnnotation, p.state, p.more)
	}
	return fmt.Sprintf(`{metadata: {labels: {app: %s}, annotations: {%s}}, spec: {containers: [{name: main, image: "app:1", ports: [{name: http, containerPort: 8000}], %s}], %s}}`,
		name, annotations, p.container, p.spec)
}

func (p pods) of(kind, name string, replicas int) string {
	return fmt.Sprintf("apiVersion: apps/v1\nkind: %s\nmetadata: {name: %s}\nspec: {replicas: %d, selector: {matchLabels: {app: %[2]s}}, template: %[4]s}", kind, name, replicas, p.template(name))
}

func (p pods) deployment() string { return p.of("Deployment", "web", 2) }

func (p pods) job(annotations string) string {
	p.spec = "restartPolicy: Never"
	return fmt.Sprintf("apiVersion: batch/v1\nkind: Job\nmetadata: {name: migrate, annotations: {%s}}\nspec: {backoffLimit: 0, template: %s}", annotations, p.template("migrate"))
}

func serviceTo(app, port string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {app: %s}, ports: [{name: web, port: 80, targetPort: %s}]}", app, port)
}

func claimOf(class string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\nspec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}", class)
}

func quotaOf(cpu string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: compute}\nspec: {hard: {requests.cpu: %s}}", cpu)
}

// prepare creates objects outside the release, and waits until any quota among them is enforced.
func (r *rig) prepare(manifests string) {
	r.t.Helper()
	r.cluster.Apply(r.t, r.namespace, manifests)
	sandboxtest.Eventually(r.t, func() error {
		quotas, err := r.cluster.Client.CoreV1().ResourceQuotas(r.namespace).List(r.t.Context(), metav1.ListOptions{})
		if err == nil && len(quotas.Items) > 0 && len(quotas.Items[0].Status.Used) == 0 {
			return fmt.Errorf("quota %s has no status", quotas.Items[0].Name)
		}
		return err
	})
}
