// Package sandboxtest gives tests a sandbox, without linking the control plane.
package sandboxtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/sandbox"
)

// Cluster is a sandbox, with its admin's clients.
type Cluster struct {
	sandbox.Info
	// Config must be copied before it is changed.
	Config  *rest.Config
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
}

// Shared returns the sandbox that BERTH_TEST_SANDBOX names, or else one that lasts as long as
// the test program. Other tests use it at the same time: keep to your own namespaces and names,
// and leave the nodes alone.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	skipIfShort(t)
	info, err := sharedInfo()
	if err != nil {
		t.Fatalf("get a sandbox: %v", err)
	}
	return connect(t, info)
}

// Main is an optional TestMain. It removes the files of a sandbox that Shared had to start.
func Main(m *testing.M) {
	m.Run()
	if started != nil {
		started.Stop()
		_ = os.RemoveAll(started.Dir)
	}
}

var started *sandbox.Sandbox

var sharedInfo = sync.OnceValues(func() (sandbox.Info, error) {
	if dir := os.Getenv(sandbox.TestVariable); dir != "" {
		return sandbox.Open(dir)
	}
	dir, err := os.MkdirTemp("", "berth-sandbox-")
	if err != nil {
		return sandbox.Info{}, err
	}
	if started, err = start(context.Background(), sandbox.Options{Dir: dir}); err != nil {
		return sandbox.Info{}, err
	}
	return started.Info, nil
})

// PrivateCluster is a sandbox that one test has to itself.
type PrivateCluster struct {
	*Cluster
	// Sandbox can stop and start the API server.
	Sandbox *sandbox.Sandbox
}

// Private starts a sandbox that stops when the test ends. It costs several seconds of CPU, so
// use it only to change nodes or to cause outages. Dir and Program may be left empty.
func Private(t testing.TB, options sandbox.Options) *PrivateCluster {
	t.Helper()
	skipIfShort(t)
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	s, err := start(t.Context(), options)
	if err != nil {
		t.Fatalf("start a sandbox: %v", err)
	}
	t.Cleanup(s.Stop)
	return &PrivateCluster{Cluster: connect(t, s.Info), Sandbox: s}
}

// WithOperators is Private with the standard nodes and the named real operators, or with all four if none is named.
// They are those that scripts/install-tools has installed.
func WithOperators(t testing.TB, names ...string) *PrivateCluster {
	t.Helper()
	if len(names) == 0 {
		names = []string{sandbox.AllOperators}
	}
	return Private(t, sandbox.Options{Operators: names})
}

// RestartAPIServer kills the API server, and returns when the next one is ready.
func (c *PrivateCluster) RestartAPIServer(t testing.TB) {
	t.Helper()
	c.Sandbox.StopAPIServer()
	must(t, c.Sandbox.StartAPIServer(t.Context()))
}

func start(ctx context.Context, options sandbox.Options) (_ *sandbox.Sandbox, err error) {
	if options.Program == "" {
		if options.Program, err = program(); err != nil {
			return nil, err
		}
	}
	return sandbox.Start(ctx, options)
}

// program is the shared sandbox's, or else the checkout's bin/berth-sandbox, brought up to date.
var program = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv(sandbox.TestVariable); dir != "" {
		info, err := sandbox.Open(dir)
		return info.Program, err
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return build(filepath.Dir(strings.TrimSpace(string(goMod))))
})

func build(root string) (string, error) {
	path := filepath.Join(root, "bin", "berth-sandbox")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// Test programs run side by side, and one build serves them all.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()

	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/berth-sandbox")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build berth-sandbox: %w\n%s", err, output)
	}
	return path, nil
}

func connect(t testing.TB, info sandbox.Info) *Cluster {
	t.Helper()
	config, err := info.RESTConfig()
	must(t, err)
	clients, err := kube.NewClients(config)
	must(t, err)
	return &Cluster{Info: info, Config: config, Client: clients.Clientset, Dynamic: clients.Dynamic}
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a cluster")
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
