package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/sandbox/dcgm"
)

// PrometheusVariable holds the URL of the sandbox's Prometheus in the environment of a command beside it.
const PrometheusVariable = "BERTH_SANDBOX_PROMETHEUS"

const prometheusPart = "prometheus"

// prometheusConfig gives the target the labels that NVIDIA's ServiceMonitor does, so Prometheus renames the exporter's.
const prometheusConfig = `scrape_configs:
  - job_name: dcgm-exporter
    scrape_interval: 1s
    static_configs:
      - targets: [%q]
        labels: {namespace: gpu-operator, pod: dcgm-exporter, container: exporter}
`

// PrometheusURL is empty unless the sandbox was started with one.
func (i Info) PrometheusURL() string {
	if !i.Prometheus {
		return ""
	}
	return "http://" + loopback(i.Ports.Prometheus)
}

// StartPrometheus starts one beside a sandbox that runs already, with its files in dir. The result has no other part.
func StartPrometheus(ctx context.Context, beside Info, dir string) (*Sandbox, error) {
	config, err := beside.RESTConfig()
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Info: Info{Dir: dir, Program: beside.Program, Prometheus: true}, lock: flock.New(filepath.Join(dir, "lock")), failed: make(chan error, 1)}
	s.client, err = kube.NewClients(config)
	if err := errors.Join(err, s.Ports.choose(), os.MkdirAll(s.path("logs"), 0o700)); err != nil {
		return nil, err
	}
	if err := s.startPrometheus(ctx, beside.Dir); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func findPrometheus(sandboxProgram string) (string, error) {
	for _, name := range []string{prometheusPart, filepath.Join(filepath.Dir(sandboxProgram), "..", ".tools", "bin", prometheusPart)} {
		if program, err := exec.LookPath(name); err == nil {
			return program, nil
		}
	}
	return "", errors.New("prometheus is not installed: run scripts/install-tools prometheus, or put it on the PATH")
}

func prometheusStep(wanted bool) string {
	if !wanted {
		return ""
	}
	return "Starting Prometheus and a made-up GPU exporter"
}

// startPrometheus returns after the first scrape of the cluster whose sandbox is in clusterDir.
func (s *Sandbox) startPrometheus(ctx context.Context, clusterDir string) error {
	if !s.Prometheus {
		return nil
	}
	program, err := findPrometheus(s.Program)
	if err != nil {
		return err
	}
	target, err := s.serveExporter()
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.path("prometheus.yml"), fmt.Appendf(nil, prometheusConfig, target), 0o600); err != nil {
		return err
	}
	if err := s.spawn(part{prometheusPart, []string{clusterDir, prometheusPart, program, "--config.file=" + s.path("prometheus.yml"),
		"--web.listen-address=" + loopback(s.Ports.Prometheus), "--storage.tsdb.path=" + s.path("prometheus"), "--storage.tsdb.retention.time=1d"}}); err != nil {
		return err
	}
	client, err := api.NewClient(api.Config{Address: s.PrometheusURL()})
	if err != nil {
		return err
	}
	return s.await(ctx, "Prometheus", func(ctx context.Context) error {
		answer, _, err := promv1.NewAPI(client).Query(ctx, fmt.Sprintf("up{instance=%q} == 1", target), time.Time{})
		if up, _ := answer.(model.Vector); len(up) == 0 {
			return cmp.Or(err, errors.New("it has not scraped the exporter"))
		}
		return nil
	})
}

// serveExporter runs it in this process, until Stop.
func (s *Sandbox) serveExporter() (address string, _ error) {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{Handler: dcgm.Handler(ctx, s.client), ReadHeaderTimeout: time.Minute}
	s.stopExporter = func() {
		cancel()
		_ = server.Close()
	}
	go func() { _ = server.Serve(listener) }() // It ends only when it is closed.
	return listener.Addr().String(), nil
}
