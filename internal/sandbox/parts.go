package sandbox

import (
	"net"
	"strconv"
)

// The parts of a sandbox, each a process.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Kubelet           = "kubelet"
	Registry          = "registry"
	// RealNode runs a real kubelet and containerd.
	RealNode = "real-node"
	// Supervisor runs an operator or Prometheus, which are programs of their own.
	Supervisor = "supervisor"
)

type part struct {
	name string
	args []string
}

func (i Info) etcd() part {
	client, peer := "https://"+loopback(i.Ports.Etcd), "https://"+loopback(i.Ports.EtcdPeer)
	return part{Etcd, []string{
		"--data-dir=" + i.path("etcd"),
		"--listen-client-urls=" + client,
		"--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer,
		"--initial-advertise-peer-urls=" + peer,
		"--initial-cluster=default=" + peer,
		"--client-cert-auth", "--trusted-ca-file=" + i.caFile(), "--cert-file=" + i.certFile(), "--key-file=" + i.keyFile(),
		"--peer-client-cert-auth", "--peer-trusted-ca-file=" + i.caFile(), "--peer-cert-file=" + i.certFile(), "--peer-key-file=" + i.keyFile(),
		// Writes still survive the end of the process, though not a power cut.
		"--unsafe-no-fsync",
		"--log-level=warn",
	}}
}

func (i Info) apiServer(more ...string) part {
	return part{APIServer, append([]string{
		"--bind-address=" + i.bindAddress(),
		"--secure-port=" + strconv.Itoa(i.Ports.APIServer),
		// These two let it start on a machine with no network route.
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=" + i.serviceRange(),
		"--etcd-servers=https://" + loopback(i.Ports.Etcd),
		"--etcd-cafile=" + i.caFile(), "--etcd-certfile=" + i.certFile(), "--etcd-keyfile=" + i.keyFile(),
		"--client-ca-file=" + i.caFile(), "--tls-cert-file=" + i.certFile(), "--tls-private-key-file=" + i.keyFile(),
		"--kubelet-certificate-authority=" + i.caFile(), "--kubelet-client-certificate=" + i.certFile(), "--kubelet-client-key=" + i.keyFile(),
		"--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + i.tokenKeyFile(),
		"--service-account-signing-key-file=" + i.tokenKeyFile(),
		"--authorization-mode=RBAC",
		"--allow-privileged",
		"--enable-priority-and-fairness=false",
		"--profiling=false",
	}, more...)}
}

func (i Info) controllerManager() part {
	return part{ControllerManager, append(i.controllerArgs(),
		"--root-ca-file="+i.caFile(),
		"--service-account-private-key-file="+i.tokenKeyFile(),
		// There is nothing to attach, and its loop never rests.
		"--controllers=*,-persistentvolume-attach-detach-controller",
		// The nodes send no heartbeats, which keeps an idle sandbox idle.
		"--node-monitor-grace-period=87600h",
		"--concurrent-deployment-syncs=20",
		"--concurrent-replicaset-syncs=20",
	)}
}

func (i Info) scheduler() part { return part{Scheduler, i.controllerArgs()} }

func (i Info) controllerArgs() []string {
	return []string{
		"--kubeconfig=" + i.Kubeconfig(),
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
	}
}

func (i Info) kubelet() part { return part{Kubelet, []string{i.Dir}} }

func (i Info) registry() part {
	return part{Registry, []string{net.JoinHostPort(i.bindAddress(), strconv.Itoa(i.Ports.Registry)), i.path("registry")}}
}
