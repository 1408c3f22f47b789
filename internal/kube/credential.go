// Package kube turns kubeconfigs into credentials that are safe to keep on a server,
// and knows which rights Berth needs on a cluster.
package kube

import (
	"fmt"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Credential is a way into a cluster as plain data. It has no field for a path or a
// program, so using one can neither read the server's files nor run anything.
// Its JSON is a stored format.
type Credential struct {
	// InCluster means the account of the pod that Berth runs in; the other fields are then empty.
	InCluster  bool   `json:"inCluster,omitempty"`
	Server     string `json:"server,omitempty"`
	ServerName string `json:"serverName,omitempty"`
	Proxy      string `json:"proxy,omitempty"`
	Insecure   bool   `json:"insecure,omitempty"`
	CA         []byte `json:"ca,omitempty"`
	Token      string `json:"token,omitempty"`
	Cert       []byte `json:"cert,omitempty"`
	Key        []byte `json:"key,omitempty"`
}

// Config returns a client configuration that leaves throttling to the API server.
func (c Credential) Config() (*rest.Config, error) {
	config, err := c.connection()
	if err != nil {
		return nil, err
	}
	config.QPS, config.UserAgent, config.WarningHandler = -1, "berth", rest.NoWarnings{}
	return config, nil
}

func (c Credential) connection() (*rest.Config, error) {
	if c.InCluster {
		return inCluster()
	}
	config := &rest.Config{
		Host:        c.Server,
		BearerToken: c.Token,
		TLSClientConfig: rest.TLSClientConfig{
			Insecure: c.Insecure, ServerName: c.ServerName, CAData: c.CA, CertData: c.Cert, KeyData: c.Key,
		},
	}
	if c.Proxy != "" {
		proxy, err := url.Parse(c.Proxy)
		if err != nil {
			return nil, fmt.Errorf("the proxy-url of %s is not a URL", c.Server)
		}
		config.Proxy = http.ProxyURL(proxy)
	}
	return config, nil
}

func inCluster() (*rest.Config, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("the server does not run in a pod with a service account: %w", err)
	}
	return config, rest.LoadTLSFiles(config)
}

// WithToken returns config's connection with every trace of its identity replaced by token.
func WithToken(config *rest.Config, token string) *rest.Config {
	tenant := rest.AnonymousClientConfig(config)
	tenant.BearerToken, tenant.CAFile = token, ""
	return tenant
}

// Kubeconfig writes a file with one context, for a config that holds its CA and a token as data.
func Kubeconfig(config *rest.Config, context, namespace string) ([]byte, error) {
	cluster := &clientcmdapi.Cluster{
		Server:                   config.Host,
		TLSServerName:            config.ServerName,
		InsecureSkipTLSVerify:    config.Insecure,
		CertificateAuthorityData: config.CAData,
	}
	if config.Proxy != nil {
		if proxy, _ := config.Proxy(&http.Request{}); proxy != nil {
			cluster.ProxyURL = proxy.String()
		}
	}
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: context,
		Clusters:       map[string]*clientcmdapi.Cluster{context: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{context: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{context: {Cluster: context, AuthInfo: context, Namespace: namespace}},
	})
}
