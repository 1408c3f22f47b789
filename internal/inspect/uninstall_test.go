package inspect

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/volume"
)

func TestAVolumeIsPromisedOnlyForWhatIsSureToStay(t *testing.T) {
	parse := func(text string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
			t.Fatal(err)
		}
		return object
	}
	owners := map[string]*unstructured.Unstructured{
		"own":        parse("metadata: {uid: own, annotations: {meta.helm.sh/release-name: a}}"),
		"foreign":    parse("metadata: {uid: foreign}"),
		"unreadable": parse("metadata: {name: unreadable}"),
	}
	find := func(ref metav1.OwnerReference) *unstructured.Unstructured { return owners[ref.Name] }
	const marked = "name: data, annotations: {berth.sh/release: a}"
	for owner, want := range map[string]string{"own": instance.FateKept, "foreign": instance.FateShared, "unreadable": instance.FateKept} {
		owned := "ownerReferences: [{kind: Shard, name: " + owner + "}]"
		u := uninstall{name: "a", Namespace: volume.Namespace{Lookup: find}}
		if got := u.fate(parse("metadata: {" + marked + ", " + owned + "}")); got != want {
			t.Errorf("a claim whose owner is %s is %s", owner, got)
		}
		pod := parse("{metadata: {uid: pod, " + owned + "}, spec: {containers: [{}], volumes: [{persistentVolumeClaim: {claimName: data}}]}}")
		u.Workloads = []volume.Workload{volume.WorkloadOf(pod)}
		if got := u.fate(parse("metadata: {" + marked + "}")); got != want {
			t.Errorf("the claim of a pod whose owner is %s is %s", owner, got)
		}
	}
}
