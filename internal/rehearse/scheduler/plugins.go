package scheduler

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeunschedulable"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/tainttoleration"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumerestrictions"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumezone"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

// plugin is one filter of the framework.
type plugin struct {
	name  string
	build func(context.Context, runtime.Object, fwk.Handle, feature.Features) (fwk.Plugin, error)
	args  runtime.Object
	// needed is nil if every pod needs the plugin. One that no pod needs is never built.
	needed func(*cycle) bool
	// fillInformers shows the plugin what it reads in a cycle.
	fillInformers func(*cycle)
	// reserves says that it chooses something on the node, and kubelet that a kubelet runs the filter too.
	reserves, kubelet bool
	// rule is the cause when the plugin decides, and explain adds its particulars.
	rule    cause.Simple
	explain func(*explanation)
	// extension takes the place of build.
	extension func(cluster) extension
}

// plugins run in this order, from what a pod chooses to what it competes for,
// so the last one that refuses any node is the one that decides.
var plugins = []plugin{
	{name: names.NodeAffinity, build: nodeaffinity.New, args: &config.NodeAffinityArgs{}, needed: selectsNodes, kubelet: true, rule: cause.NodesNotSelected, explain: explainSelector},
	{name: names.NodeUnschedulable, build: nodeunschedulable.New, rule: cause.NodesCordoned, explain: blameSelector},
	{name: names.TaintToleration, build: tainttoleration.New, rule: cause.NodesTainted, explain: explainTaints},
	{name: names.VolumeZone, build: volumezone.New, needed: hasClaims, fillInformers: fillVolumeInformers, rule: cause.VolumesOutOfReach, explain: explainVolumes},
	{name: names.VolumeBinding, build: newVolumeBinding, args: &config.VolumeBindingArgs{}, needed: hasClaims, fillInformers: fillVolumeInformers, reserves: true, rule: cause.VolumesOutOfReach, explain: explainVolumes},
	{name: names.NodePorts, build: nodeports.New, needed: hasHostPorts, kubelet: true, rule: cause.HostPortTaken, explain: explainPorts},
	{name: names.NodeResourcesFit, build: newFit, kubelet: true, rule: cause.NodesLackResources, explain: blame()},
	extended(gpu.Name, func(c cluster) extension { return gpu.New(c) }),
	{name: names.DynamicResources, build: newAllocator, args: &config.DynamicResourcesArgs{}, needed: (*cycle).prepareAllocation, reserves: true, rule: cause.NodesLackDevices, explain: explainDevices},
	{name: names.VolumeRestrictions, build: volumerestrictions.New, needed: hasDisks, fillInformers: fillVolumeInformers, rule: cause.VolumeInUse, explain: blame("spec.volumes")},
	{
		name: names.PodTopologySpread, build: podtopologyspread.New, args: &config.PodTopologySpreadArgs{DefaultingType: config.ListDefaulting},
		needed: func(c *cycle) bool { return hardSpread(c.Pod) }, rule: cause.TopologySpreadUnmet, explain: blame("spec.topologySpreadConstraints"),
	},
	{
		name: names.InterPodAffinity, build: interpodaffinity.New, args: &config.InterPodAffinityArgs{}, needed: meetsAffinity, fillInformers: fillNamespaceInformer,
		rule: cause.PodAffinityUnmet, explain: blame("spec.affinity.podAntiAffinity", "spec.affinity.podAffinity"),
	},
}

func everyPlugin(*plugin) bool { return true }

// features are on where a field only gets past the API server if its gate is on.
var features = feature.Features{
	EnableNodeInclusionPolicyInPodTopologySpread: true,
	EnableMatchLabelKeysInPodTopologySpread:      true,
	EnablePodLevelResources:                      true,
	EnableTaintTolerationComparisonOperators:     true,
	EnableVolumeAttributesClass:                  true,
	EnableDynamicResourceAllocation:              true,
	EnableDRAAdminAccess:                         true,
	EnableDRAConsumableCapacity:                  true,
	EnableDRADeviceBindingConditions:             true,
	EnableDRAResourceClaimDeviceStatus:           true,
	EnableDRAFractionalCapacityRange:             true,
	EnableDRADeviceTaints:                        true,
	EnableDRAPartitionableDevices:                true,
	EnableDRAPrioritizedList:                     true,
}
