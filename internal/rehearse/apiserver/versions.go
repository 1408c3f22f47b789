package apiserver

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/version"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// NewestVersion is the Kubernetes whose packages are compiled in.
const NewestVersion = "v1.37.2"

// The minor versions whose feature gates those packages can emulate.
const (
	oldestMinor = 34
	newestMinor = 37
)

// lifetime is the span of minor versions in which a kind is served by default. Zero removed means still.
type lifetime struct{ introduced, removed uint }

func (l lifetime) covers(minor uint) bool {
	return l.introduced <= minor && (l.removed == 0 || minor < l.removed)
}

// removedTypes are the kinds that charts still ship and Kubernetes' packages no longer describe.
var removedTypes = map[schema.GroupVersionKind]lifetime{
	{Group: "autoscaling", Version: "v2beta1", Kind: "HorizontalPodAutoscaler"}: {8, 25},
	{Group: "autoscaling", Version: "v2beta2", Kind: "HorizontalPodAutoscaler"}: {12, 26},
	{Group: "policy", Version: "v1beta1", Kind: "PodSecurityPolicy"}:            {10, 25},
	{Group: "extensions", Version: "v1beta1", Kind: "PodSecurityPolicy"}:        {2, 16},
}

// notResources have metadata, but no path of their own in the API.
var notResources = sets.New("RangeAllocation", "Scale", "Eviction", "TokenRequest")

var lifetimes = sync.OnceValue(func() map[schema.GroupVersionKind]lifetime {
	all := maps.Clone(removedTypes)
	for _, known := range []*runtime.Scheme{clientscheme.Scheme, scheme} {
		for gvk, goType := range known.AllKnownTypes() {
			if span, ok := lifetimeOf(gvk, reflect.New(goType).Interface()); ok {
				all[gvk] = span
			}
		}
	}
	return all
})

func lifetimeOf(gvk schema.GroupVersionKind, object any) (span lifetime, served bool) {
	dated, ok := object.(interface{ APILifecycleIntroduced() (int, int) })
	if _, isObject := object.(metav1.Object); !ok || !isObject || strings.Contains(gvk.Version, "alpha") || notResources.Has(gvk.Kind) {
		return span, false
	}
	_, introduced := dated.APILifecycleIntroduced()
	span.introduced = uint(introduced)
	if deprecated, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
		_, removed := deprecated.APILifecycleRemoved()
		span.removed = uint(removed)
	}
	// Since 1.24, new beta APIs are off by default. Flow control kept its place.
	offByDefault := strings.Contains(gvk.Version, "beta") && introduced >= 24 && !strings.HasPrefix(gvk.Group, "flowcontrol.")
	return span, !offByDefault
}

func minorOf(text string) uint {
	if parsed, err := version.ParseGeneric(text); err == nil {
		return parsed.Minor()
	}
	return newestMinor
}

// DefaultAPIs lists the group/version and group/version/Kind that a Kubernetes version serves by default.
func DefaultAPIs(kubeVersion string) []string {
	minor, apis := minorOf(kubeVersion), sets.New[string]()
	for gvk, span := range lifetimes() {
		if span.covers(minor) {
			apis.Insert(gvk.GroupVersion().String(), apiName(gvk))
		}
	}
	return sets.List(apis)
}

// APIVersions is a snapshot's own API list or, if it has none, its version's defaults and its CRDs.
func APIVersions(snap *snapshot.Snapshot) []string {
	if snap.APIVersions != nil {
		return snap.APIVersions
	}
	apis := DefaultAPIs(snap.Version)
	for _, crd := range snap.List(snapshot.CRD, "") {
		for _, gvk := range servedBy(crd) {
			apis = append(apis, gvk.GroupVersion().String(), apiName(gvk))
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}

func apiName(gvk schema.GroupVersionKind) string {
	return gvk.GroupVersion().String() + "/" + gvk.Kind
}

func servedBy(crd *unstructured.Unstructured) []schema.GroupVersionKind {
	field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := field.([]any)
	var served []schema.GroupVersionKind
	for _, item := range versions {
		if v, _ := item.(map[string]any); v["served"] == true {
			served = append(served, snapshot.DefinedKind(crd).WithVersion(fmt.Sprint(v["name"])))
		}
	}
	return served
}

// VersionNotes says so when the snapshot's version is one whose rules can only be approximated.
func (s *Server) VersionNotes() []cause.Cause {
	if s.minor == s.gateMinor() {
		return nil
	}
	return []cause.Cause{{Rule: cause.ApproximateVersion{Cluster: s.minor, Rules: s.gateMinor()}, Effect: cause.Informs}}
}
