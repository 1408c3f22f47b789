package usage

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/component-helpers/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workspace"
)

// maxGap bounds what one sample stands for. Of a longer outage the rest goes uncounted, rather than guessed.
const maxGap = 5 * time.Minute

// holding is the requests of a workspace's pods that are on a node, and the devices that are allocated to its claims.
type holding struct{ cpus, gpus float64 }

// Sample charges each workspace what it holds on a cluster now, for the time since that cluster's last sample.
// Any number of replicas may call it, at any rate: no moment is counted twice.
func (m *Meter) Sample(ctx context.Context, name string) error {
	held, err := m.holdings(ctx, name)
	if err != nil {
		return err
	}
	return m.charge(ctx, name, held, db.Now())
}

func (m *Meter) holdings(ctx context.Context, name string) (map[string]holding, error) {
	bindings, err := m.workspaces.BindingsOn(ctx, name)
	if err != nil {
		return nil, err
	}
	config, err := m.clusters.Config(ctx, name)
	if err != nil {
		return nil, err
	}
	config.Timeout = 15 * time.Second
	client, err := kube.NewClients(config)
	if err != nil {
		return nil, err
	}
	claims, err := allocatedClaims(ctx, client)
	if err != nil {
		return nil, cluster.Failure(name, err)
	}
	held := map[string]holding{}
	for _, binding := range bindings {
		pods, err := m.podsOnNodes(ctx, client, binding, len(claims[binding.Namespace]) > 0)
		if err != nil {
			return nil, cluster.Failure(name, err)
		}
		if len(pods)+len(claims[binding.Namespace]) > 0 {
			held[binding.Workspace] = heldBy(pods, claims[binding.Namespace])
		}
	}
	return held, nil
}

// podsOnNodes lists them where the watch keeps too little: it has neither a pod's claims for devices, nor what a pod holds during a resize.
func (m *Meter) podsOnNodes(ctx context.Context, client kubernetes.Interface, binding workspace.Binding, hasClaims bool) (pods []*corev1.Pod, _ error) {
	if m.Watched != nil && !hasClaims {
		if watched, current := m.Watched(binding.Cluster, binding.Namespace); current && !slices.ContainsFunc(watched, snapshot.IsResizing) {
			return slices.DeleteFunc(watched, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" || podutil.IsPodTerminal(pod) }), nil
		}
	}
	listed, err := client.CoreV1().Pods(binding.Namespace).List(ctx, metav1.ListOptions{
		ResourceVersion: "0", FieldSelector: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
	})
	if err != nil {
		return nil, err
	}
	for i := range listed.Items {
		pods = append(pods, &listed.Items[i])
	}
	return pods, nil
}

// allocatedClaims are by namespace.
func allocatedClaims(ctx context.Context, client kubernetes.Interface) (map[string][]resourcev1.ResourceClaim, error) {
	all, err := client.ResourceV1().ResourceClaims("").List(ctx, metav1.ListOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	claims := map[string][]resourcev1.ResourceClaim{}
	for _, claim := range all.Items {
		if claim.Status.Allocation != nil {
			claims[claim.Namespace] = append(claims[claim.Namespace], claim)
		}
	}
	return claims, nil
}

func heldBy(pods []*corev1.Pod, claims []resourcev1.ResourceClaim) (h holding) {
	// The scheduler makes these for extended resources, which their pods are charged for.
	counted := sets.New[string]()
	for _, pod := range pods {
		requests := resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true})
		h.cpus += requests.Cpu().AsApproximateFloat64()
		h.gpus += cardsIn(requests)
		if status := pod.Status.ExtendedResourceClaimStatus; status != nil {
			counted.Insert(status.ResourceClaimName)
		}
	}
	for _, claim := range claims {
		if !counted.Has(claim.Name) {
			h.gpus += cardsOf(claim)
		}
	}
	return h
}

// cardsIn counts a slice of a card as one, and also a share that is asked for without a count.
func cardsIn(requests corev1.ResourceList) (cards float64) {
	share := 0.0
	for name, amount := range requests {
		if grant.IsCard(string(name)) {
			cards += amount.AsApproximateFloat64()
		} else if grant.IsShare(string(name)) && !amount.IsZero() {
			share = 1
		}
	}
	return max(cards, share)
}

func cardsOf(claim resourcev1.ResourceClaim) (cards float64) {
	for _, device := range claim.Status.Allocation.Devices.Results {
		if grant.IsCard(grant.ClassResource(device.Driver)) && !ptr.Deref(device.AdminAccess, false) {
			cards++
		}
	}
	return cards
}

func (m *Meter) charge(ctx context.Context, clusterName string, held map[string]holding, now time.Time) error {
	return m.db.Locked(ctx, "daily use", func(ctx context.Context) error {
		last := now
		if err := m.db.Row(ctx, `SELECT sampled_at FROM use_samples WHERE cluster = $1`, clusterName).Scan(&last); err != nil && !db.IsMissing(err) {
			return err
		}
		hours := min(now.Sub(last), maxGap).Hours()
		if hours < 0 { // Another replica was quicker, or its clock is ahead.
			return nil
		}
		for workspace, h := range held {
			if _, err := m.db.Exec(ctx, `INSERT INTO daily_use (day, workspace, cpu_hours, gpu_hours) VALUES ($1, $2, $3, $4) ON CONFLICT (day, workspace)
				DO UPDATE SET cpu_hours = daily_use.cpu_hours + excluded.cpu_hours, gpu_hours = daily_use.gpu_hours + excluded.gpu_hours`,
				now.Format(time.DateOnly), workspace, h.cpus*hours, h.gpus*hours); err != nil {
				return err
			}
		}
		_, err := m.db.Exec(ctx, `INSERT INTO use_samples (cluster, sampled_at) VALUES ($1, $2) ON CONFLICT (cluster) DO UPDATE SET sampled_at = $2`, clusterName, now)
		return err
	})
}
