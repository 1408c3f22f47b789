package kube

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/berth-sh/berth/internal/fault"
)

// ErrLocalOnly marks a context that works only on its owner's machine.
var ErrLocalOnly = fault.WithCommandLine(errors.New("add the cluster from Berth's command line, on a machine where kubectl reaches it"), "`berth cluster add`")

// CredentialOf extracts one context (see ChooseContext) from a kubeconfig that nobody vouches for.
// It refuses one that would make the server read a file or run a program.
func CredentialOf(config *clientcmdapi.Config, context string) (Credential, error) {
	context, err := ChooseContext(config, context)
	if err != nil {
		return Credential{}, err
	}
	chosen := config.Contexts[context]
	cluster, user := config.Clusters[chosen.Cluster], config.AuthInfos[chosen.AuthInfo]
	if cluster == nil {
		return Credential{}, fmt.Errorf("context %s names cluster %q, which the kubeconfig lacks", context, chosen.Cluster)
	}
	if user == nil {
		return Credential{}, fmt.Errorf("context %s names user %q, which the kubeconfig lacks", context, chosen.AuthInfo)
	}
	if need := localNeed(cluster, user); need != "" {
		return Credential{}, fmt.Errorf("context %s needs %s, which the server never takes from an upload: %w", context, need, ErrLocalOnly)
	}
	credential := Credential{
		Server: cluster.Server, ServerName: cluster.TLSServerName, Proxy: cluster.ProxyURL,
		Insecure: cluster.InsecureSkipTLSVerify, CA: cluster.CertificateAuthorityData,
		Token: strings.TrimSpace(user.Token), Cert: user.ClientCertificateData, Key: user.ClientKeyData,
	}
	if err := credential.validate(); err != nil {
		return Credential{}, fmt.Errorf("context %s %w", context, err)
	}
	return credential, nil
}

func localNeed(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) string {
	switch {
	case user.Exec != nil:
		return fmt.Sprintf("an exec plugin (%s)", user.Exec.Command)
	case user.AuthProvider != nil:
		return fmt.Sprintf("an auth provider (%s)", user.AuthProvider.Name)
	case user.Impersonate != "":
		return "impersonation (as)"
	case cluster.CertificateAuthority != "":
		return "a file path (certificate-authority)"
	case user.ClientCertificate != "":
		return "a file path (client-certificate)"
	case user.ClientKey != "":
		return "a file path (client-key)"
	case user.TokenFile != "":
		return "a file path (tokenFile)"
	}
	return ""
}

func (c Credential) validate() error {
	server, err := url.Parse(c.Server)
	switch {
	case err != nil || server.Host == "" || server.Scheme != "https":
		return errors.New("has no server address of the form https://host:port")
	case server.User != nil:
		return errors.New("has a password in its server address")
	case (len(c.Cert) == 0) != (len(c.Key) == 0):
		return errors.New("needs both a client certificate and its key")
	case c.Token == "" && len(c.Cert) == 0:
		return errors.New("has neither a token nor a client certificate")
	}
	return nil
}
