package scheduler

import (
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/util/workqueue"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeunschedulable"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/tainttoleration"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumerestrictions"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumezone"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

// rule is one reason to refuse a node. Rules run in this order, from what a pod chooses to what
// it competes for, so the last one that refuses any node is the one that decides.
type rule int

const (
	bySelector rule = iota
	byCordon
	byTaint
	byZone
	byVolume
	byPort
	byResources
	byCards
	byClaimUse
	bySpread
	byAffinity
	rules
)

// features are on where a field only gets past the API server if its gate is on.
var features = feature.Features{
	EnableNodeInclusionPolicyInPodTopologySpread: true,
	EnableMatchLabelKeysInPodTopologySpread:      true,
	EnablePodLevelResources:                      true,
	EnableTaintTolerationComparisonOperators:     true,
}

// plugins are Kubernetes' own filters, by rule. Berth's own, for cards and unbound claims, are nil.
type plugins struct {
	byRule [rules]fwk.FilterPlugin
	// fitBesideCards leaves to HAMi the resources that its scheduler is told to ignore.
	fitBesideCards fwk.FilterPlugin
}

func newPlugins(ctx context.Context, h *handle) (*plugins, error) {
	var errs []error
	filter := func(plugin fwk.Plugin, err error) fwk.FilterPlugin {
		errs = append(errs, err)
		filter, _ := plugin.(fwk.FilterPlugin)
		return filter
	}
	fit := func(ignored ...string) fwk.FilterPlugin {
		args := &config.NodeResourcesFitArgs{IgnoredResources: ignored, ScoringStrategy: &config.ScoringStrategy{Type: config.LeastAllocated}}
		return filter(noderesources.NewFit(ctx, args, h, features))
	}
	p := &plugins{
		byRule: [rules]fwk.FilterPlugin{
			bySelector:  filter(nodeaffinity.New(ctx, &config.NodeAffinityArgs{}, h, features)),
			byCordon:    filter(nodeunschedulable.New(ctx, nil, h, features)),
			byTaint:     filter(tainttoleration.New(ctx, nil, h, features)),
			byZone:      filter(volumezone.New(ctx, nil, h, features)),
			byPort:      filter(nodeports.New(ctx, nil, h, features)),
			byResources: fit(),
			byClaimUse:  filter(volumerestrictions.New(ctx, nil, h, features)),
			bySpread:    filter(podtopologyspread.New(ctx, &config.PodTopologySpreadArgs{DefaultingType: config.ListDefaulting}, h, features)),
			byAffinity:  filter(interpodaffinity.New(ctx, &config.InterPodAffinityArgs{}, h, features)),
		},
		fitBesideCards: fit(string(gpu.Count), string(gpu.Memory), string(gpu.Percentage), string(gpu.Cores)),
	}
	return p, errors.Join(errs...)
}

// handle is the part of the scheduler's framework that the filter plugins call.
// Its informers never run: each cycle fills their stores with what its pod needs.
type handle struct {
	fwk.Handle
	informers informers.SharedInformerFactory
	lister    lister
}

func (h *handle) SharedInformerFactory() informers.SharedInformerFactory { return h.informers }
func (h *handle) SnapshotSharedLister() fwk.SharedLister                 { return &h.lister }
func (h *handle) Parallelizer() fwk.Parallelizer                         { return h }

// Until works in sequence, since checks already run side by side.
func (*handle) Until(_ context.Context, pieces int, work workqueue.DoWorkPieceFunc, _ string) {
	for i := range pieces {
		work(i)
	}
}

// lister answers for the pod of the current cycle.
type lister struct {
	fwk.SharedLister
	fwk.NodeInfoLister
	repelling []fwk.NodeInfo
	homes     func() []fwk.NodeInfo
}

func (l *lister) NodeInfos() fwk.NodeInfoLister       { return l }
func (l *lister) StorageInfos() fwk.StorageInfoLister { return l }

func (l *lister) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.repelling, nil
}

func (l *lister) IsPVCUsedByPods(key string) bool {
	return slices.ContainsFunc(l.homes(), func(node fwk.NodeInfo) bool { return node.GetPVCRefCounts()[key] > 0 })
}
