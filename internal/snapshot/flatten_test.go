package snapshot_test

import (
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/snapshot"
)

func TestManifestsUnpackListsAsHelmDoes(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: a}}"
	for document, want := range map[string]string{
		service: "v1 Service a",
		"{kind: List, items: [{kind: List, items: [" + service + "]}]}":      "v1 Service a",
		"{apiVersion: v1, kind: PodList, items: [{metadata: {name: b}}]}":    "v1 Pod b",
		"{apiVersion: example.com/v1, kind: AllowList, metadata: {name: c}}": "example.com/v1 AllowList c",
		"{kind: List, items: null}":                                          "",
		"{kind: List}":                                                       "",
	} {
		objects, err := snapshot.ParseManifest(document)
		var got []string
		for _, object := range objects {
			got = append(got, object.GetAPIVersion(), object.GetKind(), object.GetName())
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v; want %q", document, got, err, want)
		}
	}
	if objects, err := snapshot.ParseManifest("{kind: List, items: [text, " + service + "]}"); err == nil || len(objects) != 1 {
		t.Errorf("a List with text in it gave %d objects and %v", len(objects), err)
	}
}
