package differential

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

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

// helm is helm upgrade --install --wait --wait-for-jobs. Cancelling waiting ends its waits, as a timeout would.
func (c clients) helm(waiting context.Context, s scenario, dir string) error {
	c.namespace = s.namespace
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	chart, err := loader.Load(dir)
	if err = errors.Join(err, config.Init(c, s.namespace, "secret")); err != nil {
		return err
	}
	options := []kube.WaitOption{kube.WithWaitContext(waiting)}
	if _, err := config.Releases.History(releaseName); errors.Is(err, driver.ErrReleaseNotFound) {
		install := action.NewInstall(config)
		install.ReleaseName, install.Namespace, install.ServerSideApply, install.DisableOpenAPIValidation = releaseName, s.namespace, !s.clientSide, true
		install.WaitStrategy, install.WaitForJobs, install.WaitOptions, install.Timeout = kube.StatusWatcherStrategy, true, options, 10*time.Minute
		_, err = install.Run(chart, nil)
		return err
	}
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace, upgrade.DisableOpenAPIValidation = s.namespace, true
	upgrade.WaitStrategy, upgrade.WaitForJobs, upgrade.WaitOptions, upgrade.Timeout = kube.StatusWatcherStrategy, true, options, 10*time.Minute
	_, err = upgrade.Run(releaseName, chart, nil)
	return err
}

// deploy runs Helm until it ends or the namespace has settled short of its goal. A settled
// namespace is one that stays still although its controllers were made to try again.
func (c *cluster) deploy(t *testing.T, s scenario, dir string, expected func(outcome) bool) outcome {
	waiting, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	ended := make(chan error, 1)
	c.changed.Store(s.namespace, time.Now())
	go func() { ended <- c.clients.helm(waiting, s, dir) }()
	for nudges := 0; ; {
		select {
		case err := <-ended:
			return c.afterHelm(t, s.namespace, err)
		case <-time.After(*patience / 8):
		}
		if !c.still(s.namespace, *patience) {
			continue
		}
		before := c.census(t, s.namespace)
		if nudges > 0 {
			if stalled := c.observe(t, s.namespace); len(stalled.stages) > 0 && (expected(stalled) || nudges > 10) || nudges > 30 {
				giveUp()
				if err := <-ended; err == nil || !errors.Is(err, context.Canceled) {
					return c.afterHelm(t, s.namespace, err)
				}
				return stalled
			}
		}
		c.nudge(t, s.namespace, fmt.Sprint(time.Now().UnixNano()))
		c.waitUntilStill(t, s.namespace, *patience)
		if nudges++; c.census(t, s.namespace) != before {
			nudges = 0
		}
	}
}
