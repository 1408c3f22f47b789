package instance

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	quota "k8s.io/apiserver/pkg/quota/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/wording"
	"github.com/berth-sh/berth/internal/workload"
)

// Shares divides the pods and claims of a binding among its instances, counted as its ResourceQuota counts them.
func (s *Instances) Shares(ctx context.Context, workspace, clusterName string) ([]Share, error) {
	place, err := s.locate(ctx, record{InstanceSummary: InstanceSummary{Workspace: workspace, Cluster: clusterName}}, tokenLifetime)
	if err != nil {
		return nil, err
	}
	names, err := s.Names(ctx, workspace, clusterName)
	if err != nil {
		return nil, err
	}
	found, err := readOccupants(ctx, place)
	if err != nil {
		return nil, cluster.Failure(clusterName, err)
	}
	return found.divide(names)
}

// occupants is what uses a namespace's quota, and the workloads that own it.
type occupants struct {
	pods   *corev1.PodList
	claims *corev1.PersistentVolumeClaimList
	owners map[types.UID]metav1.Object
	kinds  workload.Registry
}

func readOccupants(ctx context.Context, place home) (o occupants, err error) {
	client, err := place.clients()
	if err != nil {
		return o, err
	}
	o.kinds = place.Kinds
	var group errgroup.Group
	group.Go(func() (err error) {
		o.pods, err = client.CoreV1().Pods(place.Namespace).List(ctx, metav1.ListOptions{})
		return err
	})
	group.Go(func() (err error) {
		o.claims, err = client.CoreV1().PersistentVolumeClaims(place.Namespace).List(ctx, metav1.ListOptions{})
		return err
	})
	if err = group.Wait(); err == nil {
		o.owners, err = o.readOwners(ctx, client)
	}
	return o, err
}

// readOwners lists the kinds of workload that control the pods and claims, at any remove. An operator's kind may be out of the tenant's reach.
func (o occupants) readOwners(ctx context.Context, client *kube.Clients) (map[types.UID]metav1.Object, error) {
	owners, listed := map[types.UID]metav1.Object{}, sets.New[*workload.Kind](nil)
	var dependents []metav1.Object
	for _, pod := range o.pods.Items {
		dependents = append(dependents, &pod)
	}
	for _, claim := range o.claims.Items {
		dependents = append(dependents, &claim)
	}
	for i := 0; i < len(dependents); i++ {
		kind := o.kinds.Get(cause.ControllerOf(dependents[i]).Kind)
		if listed.Has(kind) {
			continue
		}
		listed.Insert(kind)
		list, err := client.Metadata.Resource(kind.GroupVersionResource()).Namespace(dependents[i].GetNamespace()).List(ctx, metav1.ListOptions{})
		if kind.Custom() && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, owner := range list.Items {
			owners[owner.UID], dependents = &owner, append(dependents, &owner)
		}
	}
	return owners, nil
}

func (o occupants) divide(instances []string) ([]Share, error) {
	known, shares, used := sets.New(instances...), map[string]*Share{}, map[string]corev1.ResourceList{}
	add := func(release string, usage corev1.ResourceList) *Share {
		if !known.Has(release) {
			release = ""
		}
		used[release], shares[release] = quota.Add(used[release], usage), cmp.Or(shares[release], &Share{Instance: release})
		return shares[release]
	}
	mounters := map[string]string{}
	for _, pod := range o.pods.Items {
		usage, err := core.PodUsageFunc(&pod, clock.RealClock{})
		if err != nil {
			return nil, err
		}
		add(o.releaseOf(&pod), usage).count(&pod)
		for _, volume := range pod.Spec.Volumes {
			if claim := volume.PersistentVolumeClaim; claim != nil {
				mounters[claim.ClaimName] = o.releaseOf(&pod)
			}
		}
	}
	for _, claim := range o.claims.Items {
		usage, err := core.NewPersistentVolumeClaimEvaluator(nil).Usage(&claim)
		if err != nil {
			return nil, err
		}
		// A StatefulSet's claims have no owner, only its pods and their labels.
		add(cmp.Or(claim.Annotations[releaseAnnotation], mounters[claim.Name], o.releaseOf(&claim)), usage)
	}
	return mapped(slices.Sorted(maps.Keys(used)), func(name string) Share { return shares[name].using(used[name]) }), nil
}

const releaseAnnotation = "meta.helm.sh/release-name"

// releaseOf follows controllers up to the one that Helm applied. Hooks and operators' pods have only the usual label.
func (o occupants) releaseOf(object metav1.Object) string {
	// The bound makes a loop of owners harmless.
	for top, steps := object, 0; top != nil && steps <= len(o.kinds); steps++ {
		if name := top.GetAnnotations()[releaseAnnotation]; name != "" {
			return name
		}
		controller := metav1.GetControllerOf(top)
		if controller == nil {
			break
		}
		top = o.owners[controller.UID]
	}
	return object.GetLabels()["app.kubernetes.io/instance"]
}

func (s *Share) count(pod *corev1.Pod) {
	if pod.DeletionTimestamp != nil || podutil.IsPodTerminal(pod) {
		return
	}
	s.Pods++
	if podutil.IsPodReady(pod) {
		s.Ready++
	}
}

func (s *Share) using(used corev1.ResourceList) Share {
	s.Used = map[string]string{}
	for key, amount := range used {
		s.Used[string(key)] = wording.Quantity(key, amount)
	}
	return *s
}
