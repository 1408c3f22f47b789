package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/sandbox"
)

//go:embed tenant.yaml
var tenant string

const release = "app"

// outcome is what the sandbox did with a chart.
type outcome struct {
	Namespace string         `json:"namespace"`
	Verdict   report.Verdict `json:"verdict"`
	// Evidence is Helm's error and the namespace's warning events.
	Evidence string `json:"evidence,omitempty"`
}

// bench runs programs against one sandbox. Charts take turns on it, since they install cluster-wide objects.
type bench struct {
	berth, dir, kubeconfig string
	client                 kubernetes.Interface
	metadata               metadata.Interface
}

func recordAll(ctx context.Context, programs string, trials <-chan trial) error {
	dir, err := os.MkdirTemp("", "berth-compare-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	box, err := sandbox.Start(ctx, sandbox.Options{Dir: dir, Program: filepath.Join(programs, "berth-sandbox")})
	if err != nil {
		return err
	}
	defer box.Stop()
	config, err := box.RESTConfig()
	if err != nil {
		return err
	}
	clients, err := kube.NewClients(config)
	if err != nil {
		return err
	}
	b := bench{
		berth: filepath.Join(programs, "berth"), dir: dir, kubeconfig: box.Kubeconfig(),
		client: clients, metadata: clients.Metadata,
	}
	for t := range trials {
		if err := b.record(ctx, t); err != nil {
			return fmt.Errorf("%s: %w", t.name(), err)
		}
	}
	return nil
}

func (b bench) record(ctx context.Context, t trial) error {
	namespace := "team-" + rand.String(5)
	if err := b.prepare(ctx, t, namespace); err != nil {
		return err
	}
	// A release that fails makes berth exit with an error, and still print its report.
	live, _ := output(b.command(ctx, b.berth, "check", release, t.chart, "-n", namespace, "-o", "json"))
	if err := os.WriteFile(t.liveFile(), live, 0o644); err != nil {
		return err
	}
	result := b.deploy(ctx, t, namespace)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	fmt.Fprintf(os.Stderr, "deployed %s: %s\n", t.name(), result.Verdict)
	text, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(t.outcomeFile(), text, 0o644); err != nil {
		return err
	}
	return b.clear(ctx, namespace)
}

// prepare makes the namespace, and saves the snapshot from which Berth is to foretell the outcome.
func (b bench) prepare(ctx context.Context, t trial, namespace string) error {
	create := b.command(ctx, "kubectl", "create", "-f", "-")
	create.Stdin = strings.NewReader(strings.ReplaceAll(tenant, "NAMESPACE", namespace))
	if _, err := output(create); err != nil {
		return err
	}
	err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		quota, err := b.client.CoreV1().ResourceQuotas(namespace).Get(ctx, "tenant", metav1.GetOptions{})
		return err == nil && len(quota.Status.Used) == len(quota.Spec.Hard), err
	})
	if err != nil {
		return err
	}
	snapshot, err := output(b.command(ctx, b.berth, "snapshot", "-n", namespace))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(t.record, 0o755); err != nil {
		return err
	}
	return os.WriteFile(t.snapshotFile(), snapshot, 0o644)
}

func (b bench) deploy(ctx context.Context, t trial, namespace string) outcome {
	helmCtx, stop := context.WithCancel(ctx)
	defer stop()
	go b.stopWhenStill(helmCtx, namespace, stop)
	_, err := output(b.command(helmCtx, "helm", "upgrade", "--install", release, t.chart, "-n", namespace, "--wait", "--wait-for-jobs", "--timeout=10m"))
	if err == nil {
		return outcome{Namespace: namespace, Verdict: report.Runs}
	}
	return outcome{Namespace: namespace, Verdict: report.Fails, Evidence: err.Error() + b.warnings(ctx, namespace)}
}

// clear removes what would change the next chart's outcome, and the next snapshot shows whatever stays.
// It leaves the namespace, whose deletion costs more than a deployment.
func (b bench) clear(ctx context.Context, namespace string) error {
	// Uninstalling fails where nothing was installed.
	_, _ = output(b.command(ctx, "helm", "uninstall", release, "-n", namespace, "--no-hooks"))
	for _, resource := range []schema.GroupVersionResource{
		{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"},
		{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "mutatingwebhookconfigurations"},
		{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
	} {
		err := wait.PollUntilContextTimeout(ctx, time.Second, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
			left, err := b.metadata.Resource(resource).List(ctx, metav1.ListOptions{})
			if err != nil || len(left.Items) == 0 {
				return true, err
			}
			return false, b.metadata.Resource(resource).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
		})
		if err != nil {
			return fmt.Errorf("delete the %s: %w", resource.Resource, err)
		}
	}
	return nil
}

func (b bench) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = append(os.Environ(), "KUBECONFIG="+b.kubeconfig, "KUBECACHEDIR="+filepath.Join(b.dir, "cache"))
	return command
}

// output returns what a program printed, and puts its complaints into the error.
func output(command *exec.Cmd) ([]byte, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", filepath.Base(command.Path), err, complaints.String())
	}
	return printed, err
}
