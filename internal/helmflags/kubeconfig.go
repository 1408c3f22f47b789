package helmflags

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/cli"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/textfile"
)

// RESTConfig reaches the cluster that Helm would. Where nothing names one, Helm tries localhost:8080; that is an error here.
// The documents of a kubeconfig that has several are merged, with a warning, and then sets the default namespace too.
func RESTConfig(settings *cli.EnvSettings, warnings io.Writer) (*rest.Config, error) {
	source := settings.RESTClientGetter()
	for _, path := range source.ToRawKubeConfigLoader().ConfigAccess().GetLoadingPrecedence() {
		if several, err := hasSeveralDocuments(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		} else if several {
			_, _ = fmt.Fprintf(warnings, "warning: Helm and kubectl would read only a part of %s: save it as one document\n", path)
			return mergedConfig(settings)
		}
	}
	config, err := source.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	file, err := source.ToRawKubeConfigLoader().RawConfig()
	if err == nil && file.CurrentContext+settings.KubeContext+settings.KubeAPIServer == "" && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no kubeconfig names a current cluster")
	}
	return config, nil
}

// hasSeveralDocuments leaves a pipe for Helm, since it can be read only once.
func hasSeveralDocuments(path string) (bool, error) {
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() {
		return false, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	// Unlike Helm's, this error never quotes a token.
	if _, err := kube.Load(data); err != nil {
		return false, err
	}
	documents, _ := textfile.Documents(data)
	return len(documents) > 1 && slices.ContainsFunc(documents[1:], func(d *yaml.Node) bool { return len(d.Content) > 0 }), nil
}

func mergedConfig(settings *cli.EnvSettings) (*rest.Config, error) {
	file, err := kube.LoadLocal(settings.KubeConfig, settings.KubeContext)
	if err != nil {
		return nil, err
	}
	if _, named, _ := settings.RESTClientGetter().ToRawKubeConfigLoader().Namespace(); !named {
		settings.SetNamespace(file.Contexts[file.CurrentContext].Namespace)
	}
	return clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{
		AuthInfo: clientcmdapi.AuthInfo{Token: settings.KubeToken, Impersonate: settings.KubeAsUser, ImpersonateGroups: settings.KubeAsGroups},
		ClusterInfo: clientcmdapi.Cluster{
			Server: settings.KubeAPIServer, CertificateAuthority: settings.KubeCaFile,
			TLSServerName: settings.KubeTLSServerName, InsecureSkipTLSVerify: settings.KubeInsecureSkipTLSVerify,
		},
	}).ClientConfig()
}
