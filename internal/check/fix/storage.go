package fix

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubectl/pkg/util/storage"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/snapshot"
)

// shrinkClaims resizes claims to what the quota and the LimitRanges allow. Only new ones: a claim cannot shrink.
func (at site) shrinkClaims() []remedy {
	if !at.fault.InStage("quota", "limits") || at.claimsExist() {
		return nil
	}
	kept := 1.0
	for _, short := range at.fault.Shortfalls {
		if at.fault.InStage("quota") && strings.HasSuffix(string(short.Resource), "requests.storage") {
			kept = min(kept, granted(short))
		}
	}
	var remedies []remedy
	for _, owners := range [][]*subject{{at.subject}, at.subjects(at.state)} {
		remedies = append(remedies, at.resize(owners, kept)...)
	}
	return remedies
}

// resize takes from the owners' claims, in proportion, what keeping that share of the failing ones would.
func (at site) resize(owners []*subject, kept float64) []remedy {
	owners = slices.DeleteFunc(slices.Clone(owners), func(o *subject) bool { return site{search: at.search, subject: o}.claimsExist() })
	kept = 1 - (1-kept)*at.stored(at.subject)/at.stored(owners...)
	e, allowed, cost := at.edit(), at.bounds().of(corev1.LimitTypePersistentVolumeClaim, "storage"), ""
	for _, o := range owners {
		for _, claim := range o.claims() {
			field := claim.Child("resources", requests, "storage")
			size, _ := parseAmount(o.get(field))
			wanted := size
			if kept < 1 {
				wanted = roundDown("storage", size*kept)
			}
			if wanted = max(min(wanted, allowed.max), allowed.min); wanted != size && wanted >= least("storage") {
				e.setAmount(field, "storage", wanted)
			}
			if wanted < size {
				cost = "there is less room for data"
			}
		}
	}
	return e.remedy(cost)
}

func (at site) stored(owners ...*subject) float64 {
	sum := 0.0
	for _, o := range owners {
		for _, claim := range o.claims() {
			size, _ := parseAmount(o.get(claim.Child("resources", requests, "storage")))
			sum += size * o.pods(at.state.Trial)
		}
	}
	return sum
}

func (at site) claimsExist() bool {
	return at.Snapshot.Get(at.kind(), at.Namespace, at.GetName()) != nil
}

// useExistingClass names a storage class that the cluster has: the most alike first, then the default.
func (at site) useExistingClass() []remedy {
	if !at.fault.InStage("reference") {
		return nil
	}
	return at.changeClass(false)
}

// useOtherClass leaves a class whose own quota is short.
func (at site) useOtherClass() []remedy {
	ofClass := func(short cause.Shortfall) bool { return strings.Contains(string(short.Resource), ".storageclass.") }
	if !slices.ContainsFunc(at.fault.Shortfalls, ofClass) || at.claimsExist() {
		return nil
	}
	return at.changeClass(true)
}

// fitVolume asks for no more than the largest free volume of the claim's class holds.
func (at site) fitVolume() []remedy {
	if at.fault.Code() != "reference/missing-volume" || at.claimsExist() {
		return nil
	}
	e := at.edit()
	for _, claim := range at.claims() {
		largest, field := 0.0, claim.Child("resources", requests, "storage")
		for _, object := range at.Snapshot.List(schema.GroupKind{Kind: "PersistentVolume"}, "") {
			volume, err := snapshot.As[corev1.PersistentVolume](object)
			if err == nil && volume.Spec.ClaimRef == nil && volume.Spec.StorageClassName == tree.Text(at.get(claim.Child("storageClassName"))) {
				largest = max(largest, listed(volume.Spec.Capacity, "storage", 0))
			}
		}
		if size, _ := parseAmount(at.get(field)); largest > 0 && largest < size {
			e.setAmount(field, "storage", largest)
		}
	}
	return e.remedy("there is less room for data")
}

// changeClass names other classes for the claims whose own class exists, or for those whose does not.
func (at site) changeClass(existing bool) []remedy {
	classes := at.Snapshot.List(schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}, "")
	var remedies []remedy
	for _, claim := range at.claims() {
		field := claim.Child("storageClassName")
		named := tree.Text(at.get(field))
		if slices.ContainsFunc(classes, func(class *unstructured.Unstructured) bool { return class.GetName() == named }) != existing {
			continue
		}
		slices.SortStableFunc(classes, func(a, b *unstructured.Unstructured) int { return cmp.Compare(unlike(a, named), unlike(b, named)) })
		for _, class := range classes[:min(len(classes), 3)] {
			if e := at.edit(); e.set(field, class.GetName()) {
				remedies = append(remedies, e.remedy("that class may differ in speed, price and what happens to the data")...)
			}
		}
	}
	return remedies
}

func unlike(class *unstructured.Unstructured, named string) int {
	name := class.GetName()
	switch {
	case named != "" && (strings.Contains(name, named) || strings.Contains(named, name) || len(named) > 3 && strings.HasPrefix(name, named[:4])):
		return 0
	case class.GetAnnotations()[storage.IsDefaultStorageClassAnnotation] == "true":
		return 1
	}
	return 2
}
