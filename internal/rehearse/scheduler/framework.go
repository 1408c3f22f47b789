package scheduler

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/util/workqueue"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultbinder"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/queuesort"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
)

// frameworks builds one of Kubernetes' frameworks for each set of plugins that a pod needs.
// A family of forks shares them, since plugins keep nothing and see the cluster only through the current cycle.
type frameworks struct {
	current *cycle
	built   map[pluginSet]framework.Framework
	plugins map[string]fwk.Plugin
	// informers never run: each cycle fills their stores with what its pod needs.
	informers informers.SharedInformerFactory
}

// pluginSet has a bit for each entry of plugins.
type pluginSet uint64

// The framework cannot do without the scheduler's metrics. They count nothing unless a program registers them.
var initMetrics = sync.OnceFunc(func() {
	if metrics.PluginEvaluationTotal == nil {
		metrics.InitMetrics()
	}
})

func (f *frameworks) with(ctx context.Context, set pluginSet) (framework.Framework, error) {
	if built := f.built[set]; built != nil {
		return built, nil
	}
	if f.built == nil {
		initMetrics()
		f.built, f.plugins, f.informers = map[pluginSet]framework.Framework{}, map[string]fwk.Plugin{}, informers.NewSharedInformerFactory(nil, 0)
		f.informers.InformerFor(&corev1.PersistentVolume{}, newSortedVolumes)
	}
	// A framework must have a queue and a binder, though neither is ever called.
	registry := frameworkruntime.Registry{queuesort.Name: queuesort.New, defaultbinder.Name: defaultbinder.New}
	enabled := []config.Plugin{{Name: queuesort.Name}, {Name: defaultbinder.Name}}
	for i := range plugins {
		if p := &plugins[i]; set&(1<<i) != 0 {
			registry[p.name], enabled = f.factory(p), append(enabled, config.Plugin{Name: p.name})
		}
	}
	// The context serves only a goroutine that records metrics, which ends with it.
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	built, err := frameworkruntime.NewFramework(ctx, registry, &config.KubeSchedulerProfile{Plugins: &config.Plugins{MultiPoint: config.PluginSet{Enabled: enabled}}},
		frameworkruntime.WithInformerFactory(f.informers), frameworkruntime.WithSnapshotSharedLister(lister{frameworks: f}), frameworkruntime.WithSharedDRAManager(devices{f}))
	if err != nil {
		return nil, fmt.Errorf("starting the scheduler: %w", err)
	}
	frameworkruntime.WaitForShutdown(built)
	f.built[set] = built
	return built, nil
}

// factory builds a plugin once for all frameworks.
func (f *frameworks) factory(p *plugin) frameworkruntime.PluginFactory {
	return func(ctx context.Context, _ runtime.Object, h fwk.Handle) (_ fwk.Plugin, err error) {
		switch {
		case f.plugins[p.name] != nil:
		case p.extension != nil:
			f.plugins[p.name] = &slot{f.current.extension(p.name)}
		default:
			f.plugins[p.name], err = p.build(ctx, p.args, handle{h, f}, features)
		}
		return f.plugins[p.name], err
	}
}

// handle lets plugins work in sequence, since checks already run side by side.
type handle struct {
	fwk.Handle
	frameworks *frameworks
}

func (h handle) Parallelizer() fwk.Parallelizer { return h }

func (handle) Until(_ context.Context, pieces int, work workqueue.DoWorkPieceFunc, _ string) {
	for i := range pieces {
		work(i)
	}
}

// lister answers for the pod of the current cycle. Its interfaces are nil: the filters call only these methods.
type lister struct {
	fwk.SharedLister
	fwk.NodeInfoLister
	frameworks *frameworks
}

func (l lister) NodeInfos() fwk.NodeInfoLister       { return l }
func (l lister) StorageInfos() fwk.StorageInfoLister { return l.frameworks.current }
func (l lister) List() ([]fwk.NodeInfo, error)       { return l.frameworks.current.counted(), nil }

func (l lister) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.frameworks.current.repelling, nil
}
