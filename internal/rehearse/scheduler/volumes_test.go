package scheduler

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-sh/berth/internal/cause"
)

func claim(name, mode string) Claim {
	return Claim{PersistentVolumeClaim: decode[corev1.PersistentVolumeClaim](fmt.Sprintf(
		`{metadata: {name: %s, namespace: team}, spec: {storageClassName: local, accessModes: [%s], resources: {requests: {storage: 1Gi}}}}`, name, mode))}
}

func waiting(name, class string, available ...*corev1.PersistentVolume) Claim {
	c := claim(name, "ReadWriteOnce")
	c.Class, c.Available = decode[storagev1.StorageClass](`{metadata: {name: local}, volumeBindingMode: WaitForFirstConsumer, `+class+`}`), available
	return c
}

const static = "provisioner: kubernetes.io/no-provisioner"

func localVolume(name, node string) *corev1.PersistentVolume {
	return decode[corev1.PersistentVolume](fmt.Sprintf(`{metadata: {name: %s}, status: {phase: Available}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [%s]}]}]}}}}`, name, node))
}

func mounting(name string, claims ...Claim) Request {
	var volumes []string
	for _, c := range claims {
		volumes = append(volumes, fmt.Sprintf(`{name: %s, persistentVolumeClaim: {claimName: %[1]s}}`, c.Name))
	}
	return Request{Pod: pod(name, "volumes: ["+strings.Join(volumes, ", ")+"]"), Claims: claims}
}

func TestAPodFollowsItsVolumes(t *testing.T) {
	s := start(t, node("a", ""), node("b", ""))
	bound := claim("bound", "ReadWriteOnce")
	bound.Volume = localVolume("v", "b")
	place(t, fork(s), mounting("web", bound), "b")
	place(t, fork(s), mounting("web", waiting("new", `provisioner: csi, allowedTopologies: [{matchLabelExpressions: [{key: host, values: [b]}]}]`)), "b")
	// The bound claim's volume would match the waiting one too.
	got, rule := refusal(t, s, mounting("web", bound, waiting("data", static, localVolume("w", "a"))))
	if rule.Filter != cause.VolumesOutOfReach || len(got.Notes) != 2 || got.Notes[0].Topic != cause.ClaimPinnedToNode || got.Notes[1].Object.Name != "data" {
		t.Errorf("got %s with %v", rule.Filter, got.Notes)
	}
}

func TestWaitingClaimsTakeVolumesByNameInEachFork(t *testing.T) {
	s := start(t, node("a", ""), node("b", ""))
	var available []*corev1.PersistentVolume
	for i := range 20 {
		available = append(available, localVolume(fmt.Sprintf("v%02d", i), "b"))
	}
	for range 3 {
		got := place(t, fork(s), mounting("web", waiting("x", static, available...), waiting("z", static, available...)), "b").Volumes
		if len(got) != 2 || got["x"] != available[0] || got["z"] != available[1] {
			t.Fatalf("got %v", got)
		}
	}
}

func TestAnEphemeralClaimTakesAVolume(t *testing.T) {
	volume := localVolume("v", "b")
	request := Request{Pod: pod("web", `volumes: [{name: tmp, ephemeral: {}}]`), Claims: []Claim{waiting("web-tmp", static, volume)}}
	if got := place(t, start(t, node("a", ""), node("b", "")), request, "b").Volumes; got["web-tmp"] != volume {
		t.Errorf("got %v", got)
	}
}

func TestAnUnknownClaimIsReachedFromAnyNode(t *testing.T) {
	s, request := start(t, node("a", "")), mounting("web", claim("known", "ReadWriteOnce"), claim("unknown", "ReadWriteOnce"))
	for _, request.Claims = range [][]Claim{request.Claims[:1], nil} {
		place(t, fork(s), request, "a")
	}
}

func TestOnlyOnePodMountsAReadWriteOncePodClaim(t *testing.T) {
	s, single := start(t, node("a", ""), node("b", "")), claim("data", "ReadWriteOncePod")
	first := place(t, s, mounting("first", single), "a").Pod
	if _, rule := refusal(t, s, mounting("second", single), first); rule.Filter != cause.VolumeInUse {
		t.Errorf("got %s", rule.Filter)
	}
}
