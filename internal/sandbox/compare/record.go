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

	"k8s.io/apimachinery/pkg/util/rand"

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
type bench struct{ berth, dir, kubeconfig string }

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
	b := bench{berth: filepath.Join(programs, "berth"), dir: dir, kubeconfig: box.Kubeconfig()}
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
	if _, err := output(b.command(ctx, "kubectl", "wait", "-n", namespace, "--for=jsonpath={.status.used.pods}", "resourcequota/tenant")); err != nil {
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
	_, err := output(b.command(helmCtx, "helm", "upgrade", "--install", release, t.chart, "-n", namespace, "--wait", "--wait-for-jobs"))
	if err == nil {
		return outcome{Namespace: namespace, Verdict: report.Runs}
	}
	return outcome{Namespace: namespace, Verdict: report.Fails, Evidence: err.Error() + b.warnings(ctx, namespace)}
}

// warnings is empty if the namespace has no warning events, or they cannot be read.
func (b bench) warnings(ctx context.Context, namespace string) string {
	events, _ := output(b.command(ctx, "kubectl", "get", "events", "-n", namespace, "--field-selector=type=Warning", "-o", "custom-columns=:.involvedObject.name,:.message"))
	return strings.TrimSpace(string(events))
}

// stillness is how long a release with warning events may stand still before it counts as stuck.
// Simulated pods start within a second, so this spares most of Helm's five minutes.
const stillness = 25 * time.Second

func (b bench) stopWhenStill(ctx context.Context, namespace string, stop func()) {
	last, since := "", time.Now()
	for ctx.Err() == nil {
		time.Sleep(5 * time.Second)
		// Until Helm has written its record, a Secret, there is nothing to list and the clock does not run.
		state, err := output(b.command(ctx, "kubectl", "get", "pods,persistentvolumeclaims,secrets,services", "-n", namespace, "-o", "jsonpath={.items[*].metadata.resourceVersion}"))
		if err != nil || len(state) == 0 || string(state) != last {
			last, since = string(state), time.Now()
		} else if time.Since(since) > stillness && b.warnings(ctx, namespace) != "" {
			stop()
		}
	}
}

// clear removes what would change the next chart's outcome. The next snapshot shows whatever stays.
func (b bench) clear(ctx context.Context, namespace string) error {
	// Uninstalling fails where nothing was installed.
	_, _ = output(b.command(ctx, "helm", "uninstall", release, "-n", namespace, "--no-hooks"))
	if _, err := output(b.command(ctx, "kubectl", "delete", "namespace", namespace, "--wait=false")); err != nil {
		return err
	}
	_, err := output(b.command(ctx, "kubectl", "delete", "validatingwebhookconfigurations,mutatingwebhookconfigurations,customresourcedefinitions", "--all", "--timeout=2m"))
	return err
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
