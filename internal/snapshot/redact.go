package snapshot

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	redactedAnnotation = "berth.sh/redacted"
	outlineAnnotation  = "berth.sh/release-outline"
)

// Redacted reports whether an object's data was left out of its snapshot file. Its keys
// are true and its values are placeholders, so nothing may be concluded from them.
func Redacted(object *unstructured.Unstructured) bool {
	marked, _, _ := unstructured.NestedString(object.Object, "metadata", "annotations", redactedAnnotation)
	return marked == "true"
}

func isReleaseRecord(object *unstructured.Unstructured) bool {
	return object.GetLabels()["owner"] == "helm"
}

// redact returns a copy of a Secret or release record that keeps the keys of its data.
func redact(original *unstructured.Unstructured) *unstructured.Unstructured {
	object := original.DeepCopy()
	annotations := map[string]string{redactedAnnotation: "true"}
	for key, value := range object.GetAnnotations() {
		// Other tools' annotations, kubectl's last-applied among them, can hold a copy of the data.
		if strings.Contains(key, "helm.sh/") || strings.HasPrefix(key, "kubernetes.io/") {
			annotations[key] = value
		}
	}
	if isReleaseRecord(original) {
		annotations[outlineAnnotation] = outline(original)
	}
	object.SetAnnotations(annotations)
	setData(object, "")
	return object
}

// fillRedacted gives a redacted Secret values, since charts refuse an empty password from lookup.
func fillRedacted(object *unstructured.Unstructured) {
	if Redacted(object) {
		setData(object, base64.StdEncoding.EncodeToString([]byte("redacted")))
	}
}

func setData(object *unstructured.Unstructured, value string) {
	data, _ := object.Object["data"].(map[string]any)
	for key := range data {
		data[key] = value
	}
}

// outline is a release without its values and its objects' contents, or "" if the record is unreadable.
func outline(record *unstructured.Unstructured) string {
	stored, err := Revision{Record: record}.Open()
	if err != nil || stored.Info == nil || stored.Chart == nil {
		return ""
	}
	objects, err := decodeObjects(strings.NewReader(stored.Manifest))
	if err != nil {
		return ""
	}
	var manifest strings.Builder
	for _, o := range objects {
		fmt.Fprintf(&manifest, "---\napiVersion: %q\nkind: %q\nmetadata: {name: %q, namespace: %q}\n",
			o.GetAPIVersion(), o.GetKind(), o.GetName(), o.GetNamespace())
	}
	text, err := json.Marshal(release.Release{
		Name: stored.Name, Namespace: stored.Namespace, Version: stored.Version, ApplyMethod: stored.ApplyMethod,
		Info:     &release.Info{Status: stored.Info.Status},
		Chart:    &chart.Chart{Metadata: stored.Chart.Metadata},
		Manifest: manifest.String(),
	})
	if err != nil {
		return ""
	}
	return string(text)
}
