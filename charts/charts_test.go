package charts_test

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	render.ServeIfWorker()
	sandboxtest.Main(m)
}

func run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	var problems bytes.Buffer
	command.Stderr = &problems
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, output, &problems)
	}
	return output
}

func TestChartsRunUnderPodSecurity(t *testing.T) {
	for name, level := range map[string]string{"berth": "restricted", "vllm-serve": "baseline", "web-app": "restricted", "postgres": "restricted"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := sandboxtest.Shared(t)
			namespace := c.Namespace(t)
			c.Apply(t, "", "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+", labels: {pod-security.kubernetes.io/enforce: "+level+"}}}")
			place := []string{"--kubeconfig", c.Kubeconfig(), "--namespace", namespace}
			deploy := append([]string{"upgrade", "--install", "app", name, "--wait", "--timeout=2m"}, place...)
			secrets := append([]string{"get", "secrets", "--selector=app.kubernetes.io/instance=app", "-o", "jsonpath={.items[*].data}"}, place...)

			run(t, "helm", "lint", "--strict", name)
			run(t, "helm", deploy...)
			before := run(t, "kubectl", secrets...)
			run(t, "helm", append(deploy, "--set=strategy.type=Recreate")...)
			if !bytes.Equal(before, run(t, "kubectl", secrets...)) {
				t.Error("an upgrade changed a Secret")
			}
			run(t, "helm", append([]string{"uninstall", "app"}, place...)...)
		})
	}
}

func containers(t *testing.T, args ...string) []corev1.Container {
	t.Helper()
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(run(t, "helm", append([]string{"template", "--show-only=templates/deployment.yaml", "app"}, args...)...)))
	var deployment appsv1.Deployment
	if err := decoder.Decode(&deployment); err != nil {
		t.Fatal(err)
	}
	return deployment.Spec.Template.Spec.Containers
}

func TestGPUMemoryArrivesUnchanged(t *testing.T) {
	// A number from JSON or a file is a float to Helm, which would print this one as 1e+07.
	rendered := run(t, "helm", "template", "app", "vllm-serve", "--set-json=resources.gpuMem=10000000")
	if !bytes.Contains(rendered, []byte("nvidia.com/gpumem: 10000000\n")) {
		t.Errorf("got\n%s", rendered)
	}
}

func TestExtraContainersInheritOnlyFromTheMainOne(t *testing.T) {
	got := containers(t, "web-app", "--set=env.SHARED=yes", `--set-json=extraContainers=[
		{"name": "first", "env": {"OWN": "1"}, "resources": {"limits": {"memory": "1Gi"}}, "securityContext": {"readOnlyRootFilesystem": false}},
		{"name": "second"}]`)
	for i, want := range []struct {
		env      int
		memory   string
		readOnly bool
	}{{1, "256Mi", true}, {2, "1Gi", false}, {1, "256Mi", true}} {
		c := got[i]
		if len(c.Env) != want.env || c.Resources.Limits.Memory().String() != want.memory || *c.SecurityContext.ReadOnlyRootFilesystem != want.readOnly || c.Resources.Limits.Cpu().String() != "500m" {
			t.Errorf("container %s: got %+v, want %+v", c.Name, c, want)
		}
	}
}
