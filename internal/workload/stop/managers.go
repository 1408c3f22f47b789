package stop

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

const (
	// Manager is the field manager of Berth's own changes, for the moment until HandOver.
	Manager = "berth-stop"
	// HelmManager is that of the Helm program and of Berth's Helm alike.
	HelmManager = "helm"
)

// HandOver gives the fields that Manager has changed to Helm's server-side apply. Helm's next apply then meets no conflict,
// and takes away those that its manifest does not state, the annotation among them.
//
// before is the record before the change. Its fields that have been put back and were not Helm's go to nobody, or else
// that apply would take an autoscaler's count away from a workload that runs.
func HandOver(object *unstructured.Unstructured, before Record) error {
	entries := object.GetManagedFields()
	own := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == Manager })
	if own < 0 {
		return nil
	}
	// A count that someone else had set to zero already has not changed hands.
	recorded := setOf(slices.DeleteFunc(Of(object).InForce(object), func(f Field) bool { return f.Set != int64(0) }))
	handed := fieldsOf(entries[own]).Union(recorded)
	for i, entry := range entries {
		if entry.Manager == HelmManager && entry.Operation == metav1.ManagedFieldsOperationApply {
			// Fields of another API version would be dropped.
			entries[own].APIVersion = entry.APIVersion
		} else if i != own && !fieldsOf(entry).Intersection(recorded).Empty() {
			entries[i].FieldsV1 = encode(fieldsOf(entry).Difference(recorded))
		}
	}
	notHelms := slices.DeleteFunc(slices.Clone(before.Fields), func(f Field) bool { return f.Helm || Of(object).index(f.Path) >= 0 })
	entries[own].FieldsV1 = encode(handed.Difference(setOf(notHelms)))
	object.SetManagedFields(entries)
	return csaupgrade.UpgradeManagedFields(object, sets.New(Manager), HelmManager)
}

// Unhanded is true of an object whose change was interrupted before HandOver.
func Unhanded(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == Manager })
}

func ownedByHelm(object metav1.Object, path []string) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == HelmManager && entry.Operation == metav1.ManagedFieldsOperationApply && fieldsOf(entry).Has(pathOf(path))
	})
}

func pathOf(keys []string) (path fieldpath.Path) {
	for _, key := range keys {
		path = append(path, fieldpath.PathElement{FieldName: &key})
	}
	return path
}

func setOf(fields []Field) *fieldpath.Set {
	set := fieldpath.NewSet()
	for _, field := range fields {
		set.Insert(pathOf(field.Path))
	}
	return set
}

// fieldsOf and encode have no error to tell: the API server has written the entries.
func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		_ = set.FromJSON(entry.FieldsV1.GetRawReader())
	}
	return set
}

func encode(set *fieldpath.Set) *metav1.FieldsV1 {
	text, _ := set.ToJSON()
	fields := &metav1.FieldsV1{}
	fields.SetRawBytes(text)
	return fields
}
