// Package sandbox runs a real Kubernetes control plane with simulated nodes and an OCI registry
// on loopback, for the demo and the tests. Each part is a process of the berth-sandbox program,
// so importing this package does not link the control plane.
package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-sh/berth/internal/sandbox/node"
)

// TestVariable names, in the environment of tests, the folder of a running sandbox for them to share.
const TestVariable = "BERTH_TEST_SANDBOX"

const infoFile = "sandbox.json"

// Info says where a sandbox is. It is kept in the sandbox's folder.
type Info struct {
	Dir string `json:"-"`
	// Program is the berth-sandbox program that runs the parts.
	Program string `json:"program"`
	Ports   Ports  `json:"ports"`
	// RealNode says that it has one, and can be reached only from within its network namespace.
	RealNode bool `json:"realNode,omitempty"`
	// Prometheus says that one runs.
	Prometheus bool `json:"prometheus,omitempty"`
}

// Ports are all on 127.0.0.1.
type Ports struct {
	APIServer  int `json:"apiServer"`
	Registry   int `json:"registry"`
	Kubelet    int `json:"kubelet"`
	Etcd       int `json:"etcd"`
	EtcdPeer   int `json:"etcdPeer"`
	Prometheus int `json:"prometheus"`
	// The operators' webhooks.
	LWS    int `json:"lws"`
	JobSet int `json:"jobSet"`
	Kueue  int `json:"kueue"`
}

// Open reads the Info of the sandbox that was last started in dir.
func Open(dir string) (Info, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Info{}, err
	}
	info := Info{Dir: dir}
	data, err := os.ReadFile(info.path(infoFile))
	if err != nil {
		return info, err
	}
	if err := json.Unmarshal(data, &info); err != nil {
		return info, fmt.Errorf("%s: %w", info.path(infoFile), err)
	}
	return info, nil
}

// Kubeconfig is the path of a cluster admin's kubeconfig, with its certificates embedded.
func (i Info) Kubeconfig() string { return i.path("kubeconfig") }

// RegistryHost is the host and port of the registry, which speaks plain HTTP and asks for no login.
func (i Info) RegistryHost() string { return loopback(i.Ports.Registry) }

// ChartsURL is where the example charts are.
func (i Info) ChartsURL() string { return "oci://" + i.RegistryHost() + "/" + examplesPath }

// RESTConfig is the cluster admin's, with no limit on its request rate.
func (i Info) RESTConfig() (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", i.Kubeconfig())
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return config, nil
}

func (i Info) path(elements ...string) string {
	return filepath.Join(append([]string{i.Dir}, elements...)...)
}

// prepare records the next run of a sandbox, on the ports of the last one where they are free.
func prepare(options Options) (Info, error) {
	info, err := Open(options.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	if err := info.checkNodeChoice(options.RealNode); err != nil {
		return info, err
	}
	if info.Program, info.RealNode = options.Program, options.RealNode; info.RealNode {
		info.Ports.APIServer = node.APIServerPort
	}
	info.Prometheus = options.Prometheus
	if err := info.Ports.choose(); err != nil {
		return info, err
	}
	data, err := json.MarshalIndent(info, "", "  ")
	if err != nil {
		return info, err
	}
	return info, os.WriteFile(info.path(infoFile), data, 0o600)
}

func (p *Ports) choose() error {
	for _, port := range []*int{&p.APIServer, &p.Registry, &p.Kubelet, &p.Etcd, &p.EtcdPeer, &p.LWS, &p.JobSet, &p.Kueue, &p.Prometheus} {
		listener, err := net.Listen("tcp", loopback(*port))
		if err != nil {
			listener, err = net.Listen("tcp", loopback(0))
		}
		if err != nil {
			return fmt.Errorf("find a free port: %w", err)
		}
		// Each is held to the end, so that none is chosen twice.
		defer func() { _ = listener.Close() }()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return nil
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
