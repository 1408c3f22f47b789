package apiserver

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/berth-sh/berth/internal/report"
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
	var invalid, leftover, frozen field.ErrorList
	for _, err := range inOrder(errs) {
		switch {
		case hasError(ofManifest, err) || err.Origin == portInUse:
			invalid = append(invalid, err)
		case hasError(ofMerged, err):
			leftover = append(leftover, err)
		default:
			frozen = append(frozen, err)
		}
	}
	r.explainInvalid(invalid)
	if len(frozen) > 0 {
		// The object has to be made anew, which clears what is left over too.
		r.add(r.immutable(frozen))
		return
	}
	for _, err := range leftover {
		r.add(report.Finding{
			Code: "upgrade/leftover-field", Fields: r.fieldsOf(err), Container: r.containerAt(err.Field),
			Message: fmt.Sprintf("%s clashes with a field that its live object keeps: %s", r.subject, r.describe(err)),
			Notes:   []string{"the manifest is valid by itself, but an upgrade leaves in place what Kubernetes or another manager set"},
			Help:    "remove the field from the live object with kubectl patch, or delete the object, and upgrade again",
		})
	}
}

func (r *request) errorsIfNew(object runtime.Object) field.ErrorList {
	metaOf(object).SetUID(metaOf(r.old).GetUID())
	metaOf(object).SetCreationTimestamp(metav1.Now())
	if service, ok := object.(*core.Service); ok {
		if errs := r.allocate(service, nil); len(errs) > 0 {
			return errs
		}
	}
	return r.validateCreate(object)
}

func hasError(errs field.ErrorList, err *field.Error) bool {
	return slices.ContainsFunc(errs, func(other *field.Error) bool {
		return other.Field == err.Field && other.Type == err.Type && other.Detail == err.Detail
	})
}

func (r *request) immutable(errs field.ErrorList) report.Finding {
	f := report.Finding{Code: "upgrade/immutable-field", Help: "keep the live value, or delete the object so that the upgrade creates it anew"}
	var places []string
	for _, err := range errs {
		for _, path := range r.changesBelow(err.Field) {
			f.Fields = append(f.Fields, path)
			// More or less of one resource or another is one and the same change.
			places = append(places, containerResources.ReplaceAllString(path, "$1"))
		}
		f.Notes = append(f.Notes, err.Field+": "+rule(err))
	}
	slices.Sort(places)
	slices.Sort(f.Fields)
	places, f.Fields, f.Notes = slices.Compact(places), slices.Compact(f.Fields), slices.Compact(f.Notes)
	f.Container = r.containerAt(places[0])
	if len(places) > 3 {
		places = append(places[:3], fmt.Sprintf("%d more fields", len(places)-3))
	}
	f.Message = fmt.Sprintf("%s cannot be changed in place, and the upgrade changes %s", r.subject, strings.Join(places, ", "))
	if r.subject.Kind == "PersistentVolumeClaim" {
		f.Help = "keep the live value"
	}
	return f
}

var containerResources = regexp.MustCompile(`^(.*ontainers\[\d+\]\.resources).*`)

// mutable matches what may change in the kinds whose validation blames the whole spec.
var mutable = map[string]*regexp.Regexp{
	"Pod":                   regexp.MustCompile(`^spec\.(\w+\[\d+\]\.image$|activeDeadlineSeconds|schedulingGates)`),
	"StatefulSet":           regexp.MustCompile(`^spec\.(replicas|ordinals|template|updateStrategy|revisionHistoryLimit|persistentVolumeClaimRetentionPolicy|minReadySeconds)\b`),
	"PersistentVolumeClaim": regexp.MustCompile(`^spec\.(resources\.requests|volumeAttributesClassName)`),
}

// changesBelow narrows the field that an error blames to what the update changes in it.
func (r *request) changesBelow(blamed string) []string {
	before, errBefore := r.kind.toVersioned(r.old)
	after, errAfter := r.kind.toVersioned(r.object)
	if errBefore != nil || errAfter != nil {
		return []string{blamed}
	}
	changes := differences(nil, toUnstructured(before).Object, toUnstructured(after).Object)
	changes = slices.DeleteFunc(changes, func(path string) bool { return !within(path, blamed) })
	if allowed := mutable[r.subject.Kind]; allowed != nil && blamed == "spec" {
		if frozen := slices.DeleteFunc(slices.Clone(changes), allowed.MatchString); len(frozen) > 0 {
			return frozen
		}
	}
	if len(changes) == 0 {
		return []string{blamed}
	}
	return changes
}
