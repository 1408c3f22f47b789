package kube

import (
	"cmp"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Clients are the typed, dynamic and metadata clients of one cluster, over one HTTP client.
type Clients struct {
	*kubernetes.Clientset
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
}

// NewClients is the one place that builds Kubernetes clients. It sends no request.
func NewClients(config *rest.Config) (*Clients, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	var clients Clients
	if clients.Clientset, err = kubernetes.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if clients.Dynamic, err = dynamic.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if clients.Metadata, err = metadata.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	return &clients, nil
}

// Unthrottled copies a config for a burst of small requests, which client-side
// throttling would spread over seconds. The cluster's warnings are not logged.
func Unthrottled(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	return config
}
