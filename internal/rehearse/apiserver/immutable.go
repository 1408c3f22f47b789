package apiserver

import (
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-sh/berth/internal/cause"
)

// explainUpdate sorts the errors of an update by their cause. An error that the manifest has by
// itself is the manifest's. One that only the merged object has comes from a field that the live
// object kept. The rest are about the change.
func (r *request) explainUpdate(errs field.ErrorList) {
	var ofManifest field.ErrorList
	if alone, _, err := r.kind.decode(r.manifest); err == nil {
		if internal, err := r.kind.toInternal(alone); err == nil {
			ofManifest = r.errorsIfNew(internal)
		}
	}
	ofMerged := r.errorsIfNew(r.object.DeepCopyObject())
	var invalid, leftover, unchangeable field.ErrorList
	for _, err := range inOrder(errs) {
		switch {
		case hasError(ofManifest, err):
			invalid = append(invalid, err)
		case hasError(ofMerged, err):
			leftover = append(leftover, err)
		default:
			unchangeable = append(unchangeable, err)
		}
	}
	r.explainInvalid(invalid)
	if len(unchangeable) > 0 {
		// The object has to be made anew, which clears what is left over too.
		r.add(r.immutable(unchangeable))
		return
	}
	for _, err := range leftover {
		r.add(r.fieldCause(cause.LeftoverField{FieldError: fieldError(err)}, err))
	}
}

func (r *request) errorsIfNew(object runtime.Object) field.ErrorList {
	metaOf(object).SetUID(metaOf(r.old).GetUID())
	metaOf(object).SetCreationTimestamp(metav1.Now())
	if errs, refusals := r.allocate(object, nil); len(errs)+len(refusals) > 0 {
		return errs
	}
	return r.validateCreate(object)
}

func hasError(errs field.ErrorList, err *field.Error) bool {
	return slices.ContainsFunc(errs, func(other *field.Error) bool {
		return other.Field == err.Field && other.Type == err.Type && other.Detail == err.Detail
	})
}

func (r *request) immutable(errs field.ErrorList) cause.Cause {
	c := cause.Cause{Rule: cause.ImmutableField}
	for _, err := range errs {
		c.Fields = append(c.Fields, r.changesBelow(err.Field)...)
		c.Notes = append(c.Notes, cause.Note{Topic: cause.FurtherReply, Detail: err.Field + ": " + brokenRule(err)})
	}
	slices.Sort(c.Fields)
	c.Fields, c.Notes, c.Container = slices.Compact(c.Fields), slices.Compact(c.Notes), r.containerAt(c.Fields[0])
	return c
}

// mutable matches what may change in the kinds whose validation blames the whole spec.
var mutable = map[string]*regexp.Regexp{
	"Pod":                   regexp.MustCompile(`^spec\.(\w+\[\d+\]\.image$|activeDeadlineSeconds|schedulingGates)`),
	"StatefulSet.apps":      regexp.MustCompile(`^spec\.(replicas|ordinals|template|updateStrategy|revisionHistoryLimit|persistentVolumeClaimRetentionPolicy|minReadySeconds)\b`),
	"PersistentVolumeClaim": regexp.MustCompile(`^spec\.(resources\.requests|volumeAttributesClassName)`),
}

// changesBelow narrows the field that an error blames to what the update changes in it.
func (r *request) changesBelow(blamed string) []string {
	before, errBefore := r.kind.toVersioned(r.old)
	after, errAfter := r.kind.toVersioned(r.object)
	if errBefore != nil || errAfter != nil {
		return []string{blamed}
	}
	changes := differences(nil, ToUnstructured(before).Object, ToUnstructured(after).Object)
	changes = slices.DeleteFunc(changes, func(path string) bool { return !within(path, blamed) })
	if allowed := mutable[r.subject.Kind.String()]; allowed != nil && blamed == "spec" {
		if unchangeable := slices.DeleteFunc(slices.Clone(changes), allowed.MatchString); len(unchangeable) > 0 {
			return unchangeable
		}
	}
	if len(changes) == 0 {
		return []string{blamed}
	}
	return changes
}
