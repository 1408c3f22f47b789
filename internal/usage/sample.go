package usage

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/component-helpers/resource"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
)

// maxGap bounds what one sample stands for. Of a longer outage the rest goes uncounted, rather than guessed.
const maxGap = 5 * time.Minute

var gpuResources = []corev1.ResourceName{"nvidia.com/gpu", "amd.com/gpu"}

// holding is the requests of a workspace's pods that are on a node.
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
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	held := map[string]holding{}
	for _, binding := range bindings {
		pods, err := client.CoreV1().Pods(binding.Namespace).List(ctx, metav1.ListOptions{
			ResourceVersion: "0", FieldSelector: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
		})
		if err != nil {
			return nil, cluster.Failure(name, err)
		}
		if len(pods.Items) > 0 {
			held[binding.Workspace] = heldBy(pods.Items)
		}
	}
	return held, nil
}

func heldBy(pods []corev1.Pod) (h holding) {
	for i := range pods {
		requests := resource.PodRequests(&pods[i], resource.PodResourcesOptions{UseStatusResources: true})
		h.cpus += requests.Cpu().AsApproximateFloat64()
		for _, name := range gpuResources {
			h.gpus += requests.Name(name, "").AsApproximateFloat64()
		}
	}
	return h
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
