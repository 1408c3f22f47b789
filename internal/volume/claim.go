// Package volume tells whose a PersistentVolumeClaim is, what mounts it, and which passwords its data depends on.
// The check and the release worker share it, so that what is predicted is what is done.
package volume

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// What Berth writes on claims and Secrets. These are a stored format.
const (
	// ReleaseAnnotation names the release of a claim that Helm did not apply itself, such as a StatefulSet's.
	ReleaseAnnotation = "berth.sh/release"
	// KeptAnnotation is the time at which the release let go of the claim, and ChartAnnotation its chart then.
	KeptAnnotation  = "berth.sh/kept-at"
	ChartAnnotation = "berth.sh/chart"
	// KeptForLabel names the release whose kept claims need the passwords in this Secret.
	KeptForLabel = "berth.sh/kept-for"
)

const helmRelease = "meta.helm.sh/release-name"

// The kinds that this package knows by name.
var (
	Claim       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Secret      = schema.GroupKind{Kind: "Secret"}
	StatefulSet = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
)

// Is reports whether an object is of a kind.
func Is(object *unstructured.Unstructured, kind schema.GroupKind) bool {
	return object.GroupVersionKind().GroupKind() == kind
}

// HoldsData is false only of a claim that is known to have no volume yet, or that is being deleted already.
func HoldsData(claim *unstructured.Unstructured) bool {
	// A claim that was written by hand for a snapshot is Pending too, but was never created.
	created := text(claim.Object, "metadata", "creationTimestamp") != ""
	unbound := created && text(claim.Object, "status", "phase") == "Pending" && text(claim.Object, "spec", "volumeName") == ""
	return !unbound && claim.GetDeletionTimestamp() == nil
}

// IsEphemeral is true of the claim of a generic ephemeral volume, which is meant to go with its pod and is named after it.
func IsEphemeral(claim *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOf(claim)
	return owner != nil && owner.Kind == "Pod" && strings.HasPrefix(claim.GetName(), owner.Name+"-")
}

// Size is that of the claim's volume, or else what it asks for.
func Size(claim *unstructured.Unstructured) string {
	return cmp.Or(text(claim.Object, "status", "capacity", "storage"), text(claim.Object, "spec", "resources", "requests", "storage"))
}

// Names lists the names of claims.
func Names(claims []*unstructured.Unstructured) (names []string) {
	for _, claim := range claims {
		names = append(names, claim.GetName())
	}
	return names
}

// Describe names claims in a sentence: "PersistentVolumeClaims a (1Gi), b (8Gi)".
func Describe(claims []*unstructured.Unstructured) string {
	const shown = 5
	var parts []string
	for _, claim := range claims[:min(len(claims), shown)] {
		parts = append(parts, fmt.Sprintf("%s (%s)", claim.GetName(), Size(claim)))
	}
	switch listed := strings.Join(parts, ", "); {
	case len(claims) == 1:
		return "PersistentVolumeClaim " + listed
	case len(claims) > shown:
		return fmt.Sprintf("PersistentVolumeClaims %s and %d more", listed, len(claims)-shown)
	default:
		return "PersistentVolumeClaims " + listed
	}
}

// Origin is the release that a claim's own annotations name, or "".
func Origin(claim *unstructured.Unstructured) string {
	return cmp.Or(claim.GetAnnotations()[helmRelease], claim.GetAnnotations()[ReleaseAnnotation])
}

// KeptByHelm reports whether an object has Helm's resource policy "keep".
func KeptByHelm(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()["helm.sh/resource-policy"] == "keep"
}

func text(object map[string]any, path ...string) string {
	found, _, _ := unstructured.NestedString(object, path...)
	return found
}

// items returns the maps in a list, and nothing for any other value.
func items(object map[string]any, path ...string) (found []map[string]any) {
	value, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	list, _ := value.([]any)
	for _, item := range list {
		if item, ok := item.(map[string]any); ok {
			found = append(found, item)
		}
	}
	return found
}
