package scheduler

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
)

// Claim is a claim that a pod mounts. With neither Volume nor Class, it can be reached from any node.
type Claim struct {
	*corev1.PersistentVolumeClaim
	// Volume is the volume to which it is bound.
	Volume *corev1.PersistentVolume
	// Class is set while the claim waits for its first consumer; Available are then the volumes that it could take.
	Class     *storagev1.StorageClass
	Available []*corev1.PersistentVolume
}

func hasClaims(c *cycle) bool { return len(c.Claims) > 0 }

func hasDisks(c *cycle) bool {
	return hasClaims(c) || slices.ContainsFunc(c.Pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.RBD != nil || v.ISCSI != nil
	})
}

// claim is blank if the request has none of that name.
func (c *cycle) claim(name string) Claim {
	if i := slices.IndexFunc(c.Claims, func(claim Claim) bool { return claim.Name == name }); i >= 0 {
		return c.Claims[i]
	}
	return Claim{PersistentVolumeClaim: &corev1.PersistentVolumeClaim{}}
}

// fillVolumeInformers shows each claim as the volume controller would leave it: waiting, or bound, if need be to a blank volume.
func fillVolumeInformers(c *cycle) {
	var claims, classes, available, bound []any
	for _, v := range c.Pod.Spec.Volumes {
		shown := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: c.Pod.Namespace, Annotations: map[string]string{volume.AnnBindCompleted: "yes"}}}
		switch {
		case v.PersistentVolumeClaim != nil:
			shown.Name = v.PersistentVolumeClaim.ClaimName
		case v.Ephemeral != nil:
			shown.Name, shown.OwnerReferences = ephemeral.VolumeClaimName(c.Pod, &v), []metav1.OwnerReference{{UID: c.Pod.UID, Controller: new(true)}}
		default:
			continue
		}
		claim := c.claim(shown.Name)
		shown.UID, shown.Spec, claims = claim.UID, claim.Spec, append(claims, shown)
		if claim.Class != nil {
			shown.Spec.StorageClassName, classes = &claim.Class.Name, append(classes, claim.Class)
			for _, pv := range claim.Available {
				available = append(available, pv)
			}
			continue
		}
		pv := *cmp.Or(claim.Volume, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "(blank)"}})
		shown.Spec.VolumeName, pv.Status.Phase, bound = pv.Name, corev1.VolumeBound, append(bound, &pv)
	}
	replaceStore(c.frameworks.informers.Core().V1().PersistentVolumeClaims().Informer(), claims)
	replaceStore(c.frameworks.informers.InformerFor(&corev1.PersistentVolume{}, newSortedVolumes), append(available, bound...))
	replaceStore(c.frameworks.informers.Storage().V1().StorageClasses().Informer(), classes)
}

// IsPVCUsedByPods answers VolumeRestrictions.
func (c *cycle) IsPVCUsedByPods(key string) bool {
	return slices.ContainsFunc(c.nodes.pick(c.nodes.nodesOfNamespace(c.Pod.Namespace)), func(node fwk.NodeInfo) bool { return node.GetPVCRefCounts()[key] > 0 })
}

func newVolumeBinding(ctx context.Context, args runtime.Object, h fwk.Handle, features feature.Features) (fwk.Plugin, error) {
	plugin, err := volumebinding.New(ctx, args, h, features)
	if binding, ok := plugin.(*volumebinding.VolumeBinding); ok {
		binding.Binder = binder{binding.Binder, h.(handle).frameworks}
	}
	return plugin, err
}

// binder puts the chosen volumes in the placement, and not in the plugin's cache, which all forks share.
type binder struct {
	volumebinding.SchedulerVolumeBinder
	frameworks *frameworks
}

func (b binder) AssumePodVolumes(_ klog.Logger, _ *corev1.Pod, _ string, chosen *volumebinding.PodVolumes) (bool, error) {
	c := b.frameworks.current
	c.placement.Volumes = map[string]*corev1.PersistentVolume{}
	for _, binding := range chosen.StaticBindings {
		// A binding exports neither its claim nor its volume.
		name := func(field string) string {
			return reflect.ValueOf(binding).Elem().FieldByName(field).Elem().FieldByName("Name").String()
		}
		pv, err := c.frameworks.informers.Core().V1().PersistentVolumes().Lister().Get(name("pv"))
		if err != nil {
			return false, err
		}
		c.placement.Volumes[name("pvc")] = pv
	}
	return true, nil
}

// sortedVolumes lists volumes by name, so that of several that match equally the binder takes the same one in every run.
type sortedVolumes struct{ cache.SharedIndexInformer }

func newSortedVolumes(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
	return sortedVolumes{cache.NewSharedIndexInformer(nil, &corev1.PersistentVolume{}, 0, cache.Indexers{})}
}

func (s sortedVolumes) GetIndexer() cache.Indexer {
	return sortedIndexer{s.SharedIndexInformer.GetIndexer()}
}

type sortedIndexer struct{ cache.Indexer }

func (s sortedIndexer) ByIndex(index, value string) ([]any, error) {
	found, err := s.Indexer.ByIndex(index, value)
	slices.SortFunc(found, func(a, b any) int { return cmp.Compare(a.(metav1.Object).GetName(), b.(metav1.Object).GetName()) })
	return found, err
}
