package running

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

func TestAPodThatOutlastsItsOwnerIsKnownByThatOwnersName(t *testing.T) {
	r := &Release{Name: "release", Kinds: kinds.Shipped()}
	const job, service, groups = "RayJob.ray.io", "RayService.ray.io", "LeaderWorkerSet.leaderworkerset.x-k8s.io"
	for _, c := range []struct {
		object, version, kind, name string
		stays, owned, want          bool
	}{
		{object: job, version: "ray.io/v1", kind: "RayCluster", name: "chat-x7k2p", want: true},
		{object: job, version: "batch/v1", kind: "Job", name: "chat", want: true},
		{object: service, version: "ray.io/v1", kind: "RayCluster", name: "chat-x7k2p", want: true},
		{object: groups, version: "apps/v1", kind: "StatefulSet", name: "chat-0", want: true},
		{object: service, version: "ray.io/v1", kind: "RayCluster", name: "chat-large-x7k2p"},
		{object: service, version: "apps/v1", kind: "StatefulSet", name: "chat-0"},
		{object: service, version: "ray.io/v1", kind: "RayCluster", name: "chat-other", stays: true},
		{object: service, version: "ray.io/v1", kind: "RayCluster", name: "chat-other", owned: true},
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "pod", OwnerReferences: []metav1.OwnerReference{{APIVersion: c.version, Kind: c.kind, Name: c.name, UID: "owner"}}}}
		owners := workload.Owners{pod.UID: pod}
		if !c.stays {
			pod.DeletionTimestamp = new(metav1.Now())
		}
		if c.owned {
			owners["owner"] = &metav1.ObjectMeta{}
		}
		if r.occupantOf(pod, owners).leftBy(r.Kinds.Get(schema.ParseGroupKind(c.object)), "chat") != c.want {
			t.Errorf("%+v does not hold", c)
		}
	}
}
