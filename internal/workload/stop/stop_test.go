package stop_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/kinds"
	"github.com/berth-sh/berth/internal/workload/stop"
)

func parse(t *testing.T, kind, spec string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{apiVersion: "+kind+", metadata: {name: a}, spec: "+spec+"}"), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func switchOff(object *unstructured.Unstructured) {
	stop.Switch(object, stop.Settings(kinds.Shipped(), object), false)
}

const deployment = "apps/v1, kind: Deployment"

func TestEachKindIsSwitchedOffTwiceAndRestored(t *testing.T) {
	for _, c := range []struct{ kind, before, after string }{
		{deployment, `{}`, `{replicas: 0}`},
		{"apps/v1, kind: StatefulSet", `{replicas: 3, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}`, `{replicas: 0, persistentVolumeClaimRetentionPolicy: {whenScaled: Retain}}`},
		{"apps/v1, kind: DaemonSet", `{template: {spec: {hostPID: false}}}`, `{template: {spec: {hostPID: false, nodeSelector: {berth.sh/stopped: "true"}}}}`},
		{"batch/v1, kind: CronJob", `{suspend: false}`, `{suspend: true}`},
		{"ray.io/v1, kind: RayJob", `{deletionStrategy: {onSuccess: {}}, ttlSecondsAfterFinished: 60}`, `{suspend: true, shutdownAfterJobFinishes: true, ttlSecondsAfterFinished: 0}`},
		{"autoscaling/v2, kind: HorizontalPodAutoscaler", `{minReplicas: 0}`, `{minReplicas: 1}`},
		{"autoscaling/v2, kind: HorizontalPodAutoscaler", `{minReplicas: 2}`, `{minReplicas: 2}`},
		{"example.com/v1, kind: Deployment", `{replicas: 3}`, `{replicas: 3}`},
	} {
		object := parse(t, c.kind, c.before)
		switchOff(object)
		switchOff(object)
		same(t, parse(t, c.kind, c.after).Object["spec"], object.Object["spec"])
		same(t, c.before != c.after, stop.Of(object).Stopped())
		stop.Restore(object)
		same(t, parse(t, c.kind, c.before), object)
	}
}

func TestWhatOthersChangeBetweenAStopAndItsEnd(t *testing.T) {
	stopped := func() *unstructured.Unstructured {
		object := parse(t, deployment, `{replicas: 3}`)
		switchOff(object)
		return object
	}
	scaled := stopped()
	scaled.Object["spec"] = map[string]any{"replicas": int64(5)}
	stop.Restore(scaled)
	same(t, parse(t, deployment, `{replicas: 5}`), scaled)

	for manifest, want := range map[string]string{`{}`: `{replicas: 3}`, `{replicas: 2}`: `{replicas: 2}`, `{replicas: 0}`: `{replicas: 0}`} {
		applied := stopped()
		stop.Conclude(applied, parse(t, deployment, manifest))
		same(t, parse(t, deployment, want), applied)
	}
}

func TestARecordThatMakesNoSenseChangesNothing(t *testing.T) {
	for _, text := range []string{"web", "[]", `{"fields": [{"path": [], "was": 1}, {"path": ["spec"], "was": 1}, {"path": ["spec", "replicas", "x"], "was": 1}]}`} {
		object := parse(t, deployment, `{replicas: 3}`)
		object.SetAnnotations(map[string]string{stop.Annotation: text})
		stop.Restore(object)
		same(t, parse(t, deployment, `{replicas: 3}`), object)
	}
}

func TestNoSwitchRecordsWhatAnEarlierOneHasSet(t *testing.T) {
	lower := func(object *unstructured.Unstructured, failed bool) {
		stop.Switch(object, []workload.Setting{{Path: "spec.replicas", Value: int64(2)}}, failed)
	}
	// A resume fails at 2 of 4, and a stop follows.
	object := parse(t, deployment, `{replicas: 4}`)
	lower(object, false)
	switchOff(object)
	stop.Restore(object)
	same(t, parse(t, deployment, `{replicas: 4}`), object)

	// After a failed upgrade, a resume brings back what ran, and the next apply the rest.
	lower(object, true)
	switchOff(object)
	stop.Restore(object)
	same(t, parse(t, deployment, `{replicas: 2}`).Object["spec"], object.Object["spec"])
	same(t, true, stop.Of(object).Lowered())
	stop.Conclude(object, parse(t, deployment, `{}`))
	same(t, parse(t, deployment, `{replicas: 4}`), object)

	const scaledObject = "keda.sh/v1alpha1, kind: ScaledObject"
	scaler := parse(t, scaledObject, `{}`)
	stop.Switch(scaler, stop.ScalerSettings(scaler, 2), false)
	switchOff(scaler)
	stop.Restore(scaler)
	same(t, parse(t, scaledObject, `{}`), scaler)
}
