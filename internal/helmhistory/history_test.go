package helmhistory

import (
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
)

func record(name string, number int, status common.Status) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetKind("Secret")
	object.SetName(RecordName(name, number))
	object.SetLabels(RecordLabels(name, number, status))
	return object
}

func TestHistoryAnswersAsHelmDoes(t *testing.T) {
	releases := ByRelease([]*unstructured.Unstructured{
		record("app", 10, common.StatusFailed), record("app", 9, common.StatusDeployed), record("app", 2, common.StatusSuperseded),
		record("never-ran", 1, common.StatusFailed), record("gone", 3, common.StatusUninstalled), {},
	})
	type answers struct {
		last, deployed, base, next int
		installed                  bool
	}
	for name, want := range map[string]answers{
		"app":       {last: 10, deployed: 9, base: 9, next: 11, installed: true},
		"never-ran": {last: 1, base: 1, next: 2, installed: true},
		"gone":      {last: 3, base: 3, next: 4},
		"absent":    {next: 1},
	} {
		h := releases[name]
		if got := (answers{h.Last().Number, h.Deployed().Number, h.Base().Number, h.Next(), h.Installed()}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestOpenReadsWhatHelmStores(t *testing.T) {
	secrets := fake.NewSimpleClientset().CoreV1().Secrets("demo")
	stored := &release.Release{Name: "app", Version: 4, Manifest: "kind: Service", Info: &release.Info{Status: common.StatusDeployed}}
	if err := storage.Init(driver.NewSecrets(secrets)).Create(stored); err != nil {
		t.Fatal(err)
	}
	secret, err := secrets.Get(t.Context(), RecordName("app", 4), metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	secret.Kind = "Secret"
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(secret)
	if err != nil {
		t.Fatal(err)
	}
	opened, err := ByRelease([]*unstructured.Unstructured{{Object: content}})["app"].Deployed().Open()
	if err != nil || opened.Manifest != stored.Manifest {
		t.Errorf("got %+v, %v", opened, err)
	}
}

func TestOpenNamesAnUnreadableRecord(t *testing.T) {
	_, err := Revision{Record: record("app", 1, common.StatusDeployed)}.Open()
	if err == nil || !strings.Contains(err.Error(), "Secret sh.helm.release.v1.app.v1") {
		t.Errorf("got %v", err)
	}
}
