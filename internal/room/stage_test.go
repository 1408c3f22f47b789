package room_test

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

const gpu, gpuQuota = "nvidia.com/gpu", "requests.nvidia.com/gpu"

// failer is what testing and rapid have in common.
type failer interface{ Fatal(...any) }

type node struct {
	name, pool string
	gpus, cpus int64
}

// pods are those of one release. They run if they have a node, and else they wait.
type pods struct {
	team, name, node, pool string
	count, gpus, cpus      int64
}

// stage is a cluster. Its quotas are of GPUs, by team.
type stage struct {
	nodes   []node
	running []pods
	quotas  map[string]int64
}

func amounts(gpus, cpus int64) corev1.ResourceList {
	return corev1.ResourceList{gpu: *resource.NewQuantity(gpus, resource.DecimalSI), corev1.ResourceCPU: *resource.NewQuantity(cpus, resource.DecimalSI)}
}

func (s stage) cluster(t failer) room.Cluster {
	objects := []*unstructured.Unstructured{apiserver.ToUnstructured(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}})}
	for _, n := range s.nodes {
		objects = append(objects, apiserver.ToUnstructured(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{"pool": n.pool}}, Status: corev1.NodeStatus{Allocatable: amounts(n.gpus, n.cpus)},
		}))
	}
	used := map[string]int64{}
	for i, p := range s.running {
		used[p.team] += p.gpus
		objects = append(objects, apiserver.ToUnstructured(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.team, Name: fmt.Sprint(p.name, "-", i), Labels: map[string]string{workload.InstanceLabel: p.name}},
			Spec:       corev1.PodSpec{NodeName: p.node, Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: amounts(p.gpus, p.cpus)}}}},
		}))
	}
	snap, err := snapshot.New("a", objects...)
	if err != nil {
		t.Fatal(err)
	}
	c := room.Cluster{Snapshot: snap, Quotas: room.Quotas{}}
	for team, hard := range s.quotas {
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "workspace"}}
		quota.Spec.Hard, quota.Status.Used = corev1.ResourceList{gpuQuota: amounts(hard, 0)[gpu]}, corev1.ResourceList{gpuQuota: amounts(used[team], 0)[gpu]}
		c.Quotas[team] = append(c.Quotas[team], quota)
	}
	return c
}

func (p pods) size() room.Size {
	size := room.Size{Requests: held.Beyond(held.Amounts{corev1.ResourcePods: 1, gpu: p.gpus, corev1.ResourceCPU: p.cpus * 1000}, nil)}
	if p.pool != "" {
		size.Placement = fmt.Sprintf(`{"nodeSelector":{"pool":%q}}`, p.pool)
	}
	return size
}

func (p pods) want() room.Want {
	count := cmp.Or(p.count, 1)
	w := room.Want{Namespace: p.team, Release: p.name, Pods: []room.Pods{{Count: count, Size: p.size()}}}
	if gpus := count * p.gpus; gpus > 0 {
		w.Quota = []room.Key{{Quota: "workspace", Resource: gpuQuota, Least: gpus, Most: gpus, Takes: gpus}}
	}
	return w
}

func wants(line []pods) (all []room.Want) {
	for _, p := range line {
		all = append(all, p.want())
	}
	return all
}

// brief writes a standing as "try", "never", or its position with what is short.
func brief(s room.Standing) string {
	switch {
	case s.Try:
		return "try"
	case s.Never:
		return "never"
	}
	words := []string{fmt.Sprint(s.Position)}
	for _, lack := range s.Short {
		name := strings.NewReplacer("requests.", "", "nvidia.com/", "").Replace(string(lack.Resource))
		words = append(words, fmt.Sprintf("%s:%s%s", lack.Of, &lack.Amount, name))
	}
	return strings.Join(words, " ")
}
