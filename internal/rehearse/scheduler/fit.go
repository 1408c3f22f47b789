package scheduler

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
)

// fit is NodeResourcesFit, which ignores on a node the resources that an extension or a DeviceClass manages there.
type fit struct {
	*noderesources.Fit
	handle handle
	// ignoring holds the plugin as it is configured for each list of such resources.
	ignoring map[string]*noderesources.Fit
}

func newFit(ctx context.Context, _ runtime.Object, h fwk.Handle, _ feature.Features) (_ fwk.Plugin, err error) {
	f := &fit{handle: h.(handle), ignoring: map[string]*noderesources.Fit{}}
	f.Fit, err = f.build(ctx, nil)
	return f, err
}

func (f *fit) build(ctx context.Context, ignored []string) (*noderesources.Fit, error) {
	args := &config.NodeResourcesFitArgs{IgnoredResources: ignored, ScoringStrategy: &config.ScoringStrategy{Type: config.LeastAllocated}}
	// The plugin ignores only extended resources, and a DeviceClass's own name is none. It leaves that to the allocator by this feature.
	on := features
	on.EnableDRAExtendedResource = slices.ContainsFunc(ignored, func(name string) bool { return strings.HasPrefix(name, resourceapi.ResourceDeviceClassPrefix) })
	plugin, err := noderesources.NewFit(ctx, args, f.handle, on)
	built, _ := plugin.(*noderesources.Fit)
	return built, err
}

func (f *fit) Filter(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	managed := f.handle.frameworks.current.handlers.managed(node)
	if len(managed) == 0 {
		return f.Fit.Filter(ctx, state, pod, node)
	}
	key := strings.Join(managed, " ")
	if f.ignoring[key] == nil {
		built, err := f.build(ctx, managed)
		if err != nil {
			return fwk.AsStatus(err)
		}
		f.ignoring[key] = built
	}
	return f.ignoring[key].Filter(ctx, state, pod, node)
}
