package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/kube"
)

// startTimeout is generous: a start takes seconds, but minutes beside a cold compile.
const startTimeout = 5 * time.Minute

// Options describe a sandbox to start.
type Options struct {
	// Dir holds all state. A sandbox started in the same folder finds everything as it was.
	Dir string
	// Program is the path of berth-sandbox.
	Program string
	// NoNodes leaves out the four standard nodes. Any Node that is created becomes ready.
	NoNodes bool
	// RealNode puts one real node in their place. The process must have been through node.Isolate.
	RealNode bool
	// Operators names the real operators to run, or holds AllOperators.
	Operators []string
	// Prometheus adds a real one, which scrapes made-up series of the GPUs.
	Prometheus bool
	// APIServerFlags are added to those of the API server.
	APIServerFlags []string
	// Progress is told of each step of the start. It may be nil.
	Progress func(step string)
}

// Sandbox is a running sandbox. Its processes end with the one that started it, however that ends.
type Sandbox struct {
	Info
	client         *kube.Clients
	lock           *flock.Flock
	failed         chan error
	apiServerFlags []string
	stopExporter   func()

	mu        sync.Mutex
	processes []*process
}

// Start returns once the cluster can run a release and the registry holds the example charts.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	operators, err := findOperators(options.Program, options.Operators)
	if err != nil {
		return nil, err
	}
	if _, err := findPrometheus(options.Program); options.Prometheus && err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(options.Dir, "logs"), 0o700); err != nil {
		return nil, err
	}
	s := &Sandbox{lock: flock.New(filepath.Join(options.Dir, "lock")), failed: make(chan error, 1), apiServerFlags: options.APIServerFlags}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("a sandbox is already running in %s", options.Dir)
	}
	if err := s.start(ctx, options, operators); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, options Options, operators []operator) (err error) {
	if s.Info, err = prepare(options); err != nil {
		return err
	}
	steps := []struct {
		name string
		run  func(context.Context) error
	}{
		{"Writing the kubeconfig", s.connect},
		{"Starting etcd and the API server", s.startStorage},
		// The garbage collector and the quotas would take half a minute to notice kinds that came after them.
		{operatorsStep(operators), func(ctx context.Context) error { return s.startOperators(ctx, operators) }},
		{"Starting the controllers, the scheduler and the nodes", func(ctx context.Context) error { return s.startCluster(ctx, options.NoNodes || s.RealNode) }},
		{"Publishing the example charts", s.publishExamples},
		{prometheusStep(s.Prometheus), func(ctx context.Context) error { return s.startPrometheus(ctx, s.Dir) }},
		{realNodeStep(s.RealNode), s.startRealNode},
	}
	for _, step := range steps {
		if options.Progress != nil && step.name != "" {
			options.Progress(step.name)
		}
		if err := step.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) connect(context.Context) error {
	if err := s.writeCredentials(); err != nil {
		return err
	}
	config, err := s.RESTConfig()
	if err != nil {
		return err
	}
	s.client, err = kube.NewClients(config)
	return err
}

func (s *Sandbox) startStorage(ctx context.Context) error {
	if err := s.spawn(s.etcd(), s.registry()); err != nil {
		return err
	}
	return s.StartAPIServer(ctx)
}

func (s *Sandbox) startCluster(ctx context.Context, noNodes bool) error {
	if err := s.spawn(s.controllerManager(), s.scheduler(), s.kubelet()); err != nil {
		return err
	}
	if err := s.seed(ctx, noNodes); err != nil {
		return err
	}
	return s.await(ctx, "the controllers and the nodes", s.settled)
}

// StartAPIServer starts the API server again after StopAPIServer, and waits until it is ready.
func (s *Sandbox) StartAPIServer(ctx context.Context) error {
	if err := s.spawn(s.apiServer(s.apiServerFlags...)); err != nil {
		return err
	}
	return s.await(ctx, "the API server", func(ctx context.Context) error {
		return s.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// StopAPIServer kills the API server, as a crash would. The rest keeps running.
func (s *Sandbox) StopAPIServer() {
	s.kill(func(p *process) bool { return p.name == APIServer })
}

// Failed delivers the reason when a part ends by itself.
func (s *Sandbox) Failed() <-chan error { return s.failed }

// Stop ends every process, and keeps the state.
func (s *Sandbox) Stop() {
	if s.stopExporter != nil {
		s.stopExporter()
	}
	s.kill(func(*process) bool { return true })
	_ = s.lock.Close() // The system frees the lock at exit anyway.
}

func (s *Sandbox) kill(chosen func(*process) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range slices.Backward(s.processes) {
		if chosen(p) {
			p.kill()
		}
	}
	s.processes = slices.DeleteFunc(s.processes, chosen)
}

// await polls until ready returns nil, and gives up at once when a part ends.
func (s *Sandbox) await(ctx context.Context, what string, ready func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		select {
		case err := <-s.failed:
			return false, err
		default:
			last = ready(ctx)
			return last == nil, nil
		}
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("gave up waiting for %s, see %s: %w", what, s.path("logs"), last)
	}
	return err
}

func (s *Sandbox) registryAnswers(ctx context.Context) error {
	return answers(ctx, http.DefaultClient, "http://"+s.RegistryHost()+"/v2/")
}
