package release

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/volume"
)

// discoveryTimeout is client-go's own default for discovery.
const discoveryTimeout = 32 * time.Second

// connect sets Helm up with the tenant's kubeconfig, behind the fence.
func (a *attempt) connect(lease *fence) error {
	access, err := newAccess(a.Kubeconfig, a.Namespace, lease, func(err error) {
		a.report(Report{Outcome: Interrupted, Cause: kube.Explain(err)})
	})
	if err != nil {
		return err
	}
	if err := access.ready(); err != nil {
		return err
	}
	// The default is the program's name, which would conflict with the Helm program over every field.
	helmkube.ManagedFieldsManager = "helm"
	a.helm = action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	if err := a.helm.Init(access, a.Namespace, "secret"); err != nil {
		return err
	}
	clients, err := kube.NewClients(access.config)
	if err != nil {
		return err
	}
	a.config, a.clients = access.config, clients
	a.claims = &claims{attempt: a, ctx: context.WithoutCancel(a.ctx), Reader: volume.Reader{Client: clients.Dynamic, Mapper: access.mapper, Namespace: a.Namespace}}
	a.records = &records{Driver: a.helm.Releases.Driver, attempt: a}
	a.helm.Releases.Driver = a.records
	a.cluster = cluster{Interface: a.helm.KubeClient, attempt: a}
	a.helm.KubeClient = a.cluster
	a.running, err = diagnose.Open(a.config, a.kinds, a.Namespace, a.Name)
	return err
}

// access is a RESTClientGetter that reads no file and no environment variable.
type access struct {
	kubeconfig clientcmd.ClientConfig
	config     *rest.Config
	discovery  discovery.CachedDiscoveryInterface
	mapper     meta.RESTMapper
}

func newAccess(kubeconfig []byte, namespace string, lease *fence, abort func(error)) (_ *access, err error) {
	a := &access{}
	if a.kubeconfig, err = clientcmd.NewClientConfigFromBytes(kubeconfig); err != nil {
		return nil, err
	}
	if a.config, err = a.kubeconfig.ClientConfig(); err != nil {
		return nil, err
	}
	a.config.QPS, a.config.UserAgent, a.config.WarningHandler = -1, "berth", rest.NoWarnings{}
	a.config.Dial = lease.dial
	// With a dialer of its own, each of Helm's many clients would otherwise open its own connection.
	transport, err := rest.TransportFor(a.config)
	if err != nil {
		return nil, err
	}
	allowed := strings.TrimSuffix(a.config.Host, "/") + "/api/v1/namespaces/" + namespace + "/serviceaccounts/default"
	a.config = &rest.Config{Host: a.config.Host, QPS: -1, WarningHandler: rest.NoWarnings{}, Transport: abortingTransport{next: grant.Narrowing(transport), allowed: allowed, abort: abort}}
	bounded := rest.CopyConfig(a.config)
	bounded.Timeout = discoveryTimeout
	clients, err := kube.NewClients(bounded)
	if err != nil {
		return nil, err
	}
	a.discovery = memory.NewMemCacheClient(clients.Discovery())
	a.mapper = restmapper.NewDeferredDiscoveryRESTMapper(a.discovery)
	return a, nil
}

// ready keeps Helm away from an API server that has just started, and forbids everything until it has read its roles.
func (a *access) ready() error {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	var status int
	a.discovery.RESTClient().Get().AbsPath("/readyz").Do(ctx).StatusCode(&status)
	if status == 0 || status >= http.StatusInternalServerError {
		return fmt.Errorf("the API server at %s is not ready", a.config.Host)
	}
	return nil
}

func (a *access) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(a.config), nil }

func (a *access) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return a.discovery, nil
}

func (a *access) ToRESTMapper() (meta.RESTMapper, error) { return a.mapper, nil }

func (a *access) ToRawKubeConfigLoader() clientcmd.ClientConfig { return a.kubeconfig }
