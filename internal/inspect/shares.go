package inspect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/dynamic-resource-allocation/deviceclass/extendedresourcecache"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/wording"
	"github.com/berth-sh/berth/internal/workload"
)

// Shares divides the pods, volumes and devices of a binding among its instances, counted as its ResourceQuota and HAMi count them.
func (s *Inspector) Shares(ctx context.Context, workspace, clusterName string) ([]instance.Share, error) {
	place, err := s.Access.Locate(ctx, workspace, clusterName, access.TokenLifetime)
	if err != nil {
		return nil, err
	}
	names, err := s.Instances.Names(ctx, workspace, clusterName)
	if err != nil {
		return nil, err
	}
	admin, err := s.Access.Admin(ctx, clusterName)
	if err != nil {
		return nil, err
	}
	found, err := readOccupants(ctx, place, admin)
	if err != nil {
		return nil, cluster.Failure(clusterName, err)
	}
	return found.divide(names)
}

// occupants is what uses a namespace's quota, and all that owns it.
type occupants struct {
	pods    *corev1.PodList
	claims  *corev1.PersistentVolumeClaimList
	devices *resourcev1.ResourceClaimList
	classes *resourcev1.DeviceClassList
	owners  workload.Owners
}

// readOccupants reads as the admin only what a tenant may not: DeviceClasses, and the metadata of some owners.
func readOccupants(ctx context.Context, place access.Place, admin *kube.Clients) (o occupants, err error) {
	client, err := place.Clients()
	if err != nil {
		return o, err
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		o.pods, err = client.CoreV1().Pods(place.Namespace).List(ctx, metav1.ListOptions{})
		return err
	})
	group.Go(func() (err error) {
		o.claims, err = client.CoreV1().PersistentVolumeClaims(place.Namespace).List(ctx, metav1.ListOptions{})
		return err
	})
	group.Go(func() (err error) {
		if o.devices, err = client.ResourceV1().ResourceClaims(place.Namespace).List(ctx, metav1.ListOptions{}); err == nil && len(o.devices.Items) > 0 {
			o.classes, err = admin.ResourceV1().DeviceClasses().List(ctx, metav1.ListOptions{})
		}
		if apierrors.IsNotFound(err) {
			return nil // The cluster is older than Kubernetes 1.34.
		}
		return err
	})
	if err = group.Wait(); err != nil {
		return o, err
	}
	o.owners = workload.Owners{}
	for _, list := range []runtime.Object{o.pods, o.claims, o.devices} {
		err = errors.Join(err, meta.EachListItem(list, func(item runtime.Object) error {
			o.owners[item.(metav1.Object).GetUID()] = item.(metav1.Object)
			return nil
		}))
	}
	return o, errors.Join(err, kube.NewOwnerReader(client, admin).Complete(ctx, place.Namespace, o.owners))
}

// deviceUsage does not count an extended resource again in the claim that the scheduler has made for it.
func (o occupants) deviceUsage(claim *resourcev1.ResourceClaim) (corev1.ResourceList, error) {
	classes := extendedresourcecache.NewExtendedResourceCache(klog.Background())
	for i := range o.classes.Items {
		classes.OnAdd(&o.classes.Items[i], true)
	}
	usage, err := core.NewResourceClaimEvaluator(nil, classes, nil, nil).Usage(claim)
	if claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "true" {
		maps.DeleteFunc(usage, func(key corev1.ResourceName, _ resource.Quantity) bool {
			return strings.HasPrefix(string(key), corev1.DefaultResourceRequestsPrefix)
		})
	}
	return usage, err
}

func (o occupants) divide(instances []string) ([]instance.Share, error) {
	known, shares, used := sets.New(instances...), map[string]*instance.Share{}, map[string]corev1.ResourceList{}
	add := func(release string, usage corev1.ResourceList) *instance.Share {
		if !known.Has(release) {
			release = ""
		}
		used[release], shares[release] = quota.Add(used[release], usage), cmp.Or(shares[release], &instance.Share{Instance: release})
		return shares[release]
	}
	mounters := map[string]string{}
	for _, pod := range o.pods.Items {
		usage, err := core.PodUsageFunc(&pod, clock.RealClock{})
		if err != nil {
			return nil, err
		}
		if !podutil.IsPodTerminal(&pod) {
			usage = quota.Add(usage, gpu.Total(&pod).Usage())
		}
		count(add(o.owners.Release(&pod), usage), &pod)
		for _, volume := range pod.Spec.Volumes {
			if claim := volume.PersistentVolumeClaim; claim != nil {
				mounters[claim.ClaimName] = o.owners.Release(&pod)
			}
		}
	}
	for _, claim := range o.claims.Items {
		usage, err := core.NewPersistentVolumeClaimEvaluator(nil).Usage(&claim)
		if err != nil {
			return nil, err
		}
		// A StatefulSet's claims have no owner: only its pods, their labels, and once those are stopped, Berth's mark.
		holders := []string{workload.AppliedBy(&claim), mounters[claim.Name], claim.Annotations[volume.ReleaseAnnotation], o.owners.Release(&claim)}
		add(cmp.Or(slices.DeleteFunc(holders, func(name string) bool { return !known.Has(name) })...), usage)
	}
	for _, claim := range o.devices.Items {
		usage, err := o.deviceUsage(&claim)
		if err != nil {
			return nil, err
		}
		add(o.owners.Release(&claim), usage)
	}
	divided := []instance.Share{}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		divided = append(divided, using(shares[name], used[name]))
	}
	return divided, nil
}

func count(s *instance.Share, pod *corev1.Pod) {
	if pod.DeletionTimestamp != nil || podutil.IsPodTerminal(pod) {
		return
	}
	s.Pods++
	if podutil.IsPodReady(pod) {
		s.Ready++
	}
}

func using(s *instance.Share, used corev1.ResourceList) instance.Share {
	s.Used = map[string]string{}
	for key, amount := range used {
		s.Used[string(key)] = wording.Quantity(key, amount)
	}
	return *s
}
