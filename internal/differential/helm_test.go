package differential

import (
	"cmp"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/loader"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

func init() {
	kube.ManagedFieldsManager = "helm"
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
}

// clients lets all Helm operations share one discovery of an API that does not change.
type clients struct {
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	mapper    meta.RESTMapper
	namespace string
}

type lastingDiscovery struct {
	discovery.CachedDiscoveryInterface
}

func (lastingDiscovery) Invalidate() {}

func newClients(c *sandboxtest.Cluster) clients {
	cached := lastingDiscovery{memory.NewMemCacheClient(c.Client.Discovery())}
	return clients{config: c.Config, discovery: cached, mapper: restmapper.NewDeferredDiscoveryRESTMapper(cached)}
}

func (c clients) ToRESTConfig() (*rest.Config, error)    { return rest.CopyConfig(c.config), nil }
func (c clients) ToRESTMapper() (meta.RESTMapper, error) { return c.mapper, nil }

func (c clients) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.discovery, nil
}

func (c clients) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(api.Config{}, &clientcmd.ConfigOverrides{Context: api.Context{Namespace: c.namespace}})
}

// deploy is helm upgrade --install --wait --wait-for-jobs, with a waiter that gives up once the namespace has settled.
func (c *cluster) deploy(t *testing.T, d deployment, expected func(outcome) bool) outcome {
	w := &waiter{cluster: c, t: t, namespace: d.namespace, expected: expected}
	err := c.helm(t, d, w)
	switch {
	case w.stalled != nil:
		return *w.stalled
	case err == nil:
		return outcome{runs: true}
	}
	return refusal(err)
}

func (c *cluster) helm(t *testing.T, d deployment, w kube.Waiter) error {
	clients, config := c.clients, action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	clients.namespace = d.namespace
	must(t, config.Init(clients, d.namespace, "secret"))
	config.KubeClient = waitingClient{config.KubeClient, w}
	return upgradeOrInstall(config, d)
}

func refusal(err error) (refused outcome) {
	for part := range strings.SplitSeq(err.Error(), " && ") {
		refused.add(part)
	}
	return refused
}

func upgradeOrInstall(config *action.Configuration, d deployment) error {
	chart, err := loader.Load(d.chart)
	if err != nil {
		return err
	}
	if _, err := config.Releases.History(releaseName); errors.Is(err, driver.ErrReleaseNotFound) {
		install := action.NewInstall(config)
		install.ReleaseName, install.Namespace, install.ServerSideApply, install.DisableOpenAPIValidation = releaseName, d.namespace, d.options.ServerSide != "false", true
		install.ForceConflicts, install.TakeOwnership, install.DisableHooks = d.options.ForceConflicts, d.options.TakeOwnership, d.options.NoHooks
		_, err = install.Run(chart, nil)
		return err
	}
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace, upgrade.DisableOpenAPIValidation = d.namespace, true
	upgrade.ForceConflicts, upgrade.TakeOwnership, upgrade.DisableHooks = d.options.ForceConflicts, d.options.TakeOwnership, d.options.NoHooks
	upgrade.ServerSideApply, upgrade.ForceReplace, upgrade.MaxHistory = cmp.Or(d.options.ServerSide, "auto"), d.options.ForceReplace, d.options.MaxHistory
	_, err = upgrade.Run(releaseName, chart, nil)
	return err
}

type waitingClient struct {
	kube.Interface
	waiter kube.Waiter
}

func (c waitingClient) GetWaiter(kube.WaitStrategy) (kube.Waiter, error) { return c.waiter, nil }
