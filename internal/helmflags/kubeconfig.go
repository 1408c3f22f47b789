package helmflags

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"

	"helm.sh/helm/v4/pkg/cli"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/berth-sh/berth/internal/kube"
)

// RESTConfig reaches the cluster that Helm would. Where nothing names one, Helm tries localhost:8080; that is an error here.
// A kubeconfig that Helm would misread is read as it was meant, with a warning, and then sets the default namespace too.
func RESTConfig(settings *cli.EnvSettings, warnings io.Writer) (*rest.Config, error) {
	source := settings.RESTClientGetter()
	for _, path := range source.ToRawKubeConfigLoader().ConfigAccess().GetLoadingPrecedence() {
		if how, err := misreading(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		} else if how != "" {
			_, _ = fmt.Fprintf(warnings, "warning: Helm and kubectl would %s %s: save it as one document, in UTF-8\n", how, path)
			return asMeant(settings)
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

// misreading says what Helm would do wrong with a file, or nothing. A pipe is left for Helm, since it can be read only once.
func misreading(path string) (string, error) {
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() {
		return "", nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	meant, err := kube.Load(data)
	if err != nil {
		return "", err
	}
	if read, _ := clientcmd.Load(data); read == nil {
		return "refuse", nil
	} else if !reflect.DeepEqual(kube.Merge(clientcmdapi.NewConfig(), read), meant) {
		return "read only a part of", nil
	}
	return "", nil
}

func asMeant(settings *cli.EnvSettings) (*rest.Config, error) {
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
