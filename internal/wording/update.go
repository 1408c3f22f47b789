package wording

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/volume"
)

// update words what the API server refuses because of the live object.
func (s sentence) update() (t text) {
	switch rule := s.Rule.(type) {
	case cause.LeftoverField:
		t.message = fmt.Sprintf("%s clashes with a field that its live object keeps: %s", s.subject(), s.fieldError(rule.FieldError))
		t.notes = []string{"the manifest is valid by itself, but an upgrade leaves in place what Kubernetes or another manager set"}
		t.remedy = "remove the field from the live object with kubectl patch, or delete the object, and upgrade again" + s.deletionWarning()
	case cause.FieldConflict:
		t.message = fmt.Sprintf("%s changes %.500s, which %s has set", s.subject(), strings.Join(s.Fields, ", "), rule.Manager)
		t.remedy = s.advise(conflictRemedy)
		for _, path := range s.Fields {
			if now := rule.Live[path]; now != "" {
				t.notes = append(t.notes, fmt.Sprintf("%s is %s in the cluster", path, now))
			}
		}
	case cause.ClaimCannotGrow:
		from, reason := Quantity("storage", rule.From), named(s.Related)+" does not allow volume expansion"
		if !rule.Bound {
			reason = "it is not bound yet"
		} else if s.Related.Name == "" {
			reason = "it has no storage class"
		}
		t.message = fmt.Sprintf("%s cannot grow from %s to %s, because %s", s.subject(), from, Quantity("storage", rule.To), reason)
		t.remedy, t.grant = "keep the size at "+from, "ask an admin to set allowVolumeExpansion on the class"
	}
	switch s.Rule {
	case cause.AlreadyExists:
		t.message = s.subject() + " cannot be created, because it already exists"
		t.remedy = "delete the existing object, or give this one another name" + s.deletionWarning()
	case cause.ImmutableField:
		t.message, t.remedy = fmt.Sprintf("%s cannot be changed in place, and the upgrade changes %s", s.subject(), changedFields(s.Fields)), "keep the live value"
		if s.Object.Kind != volume.Claim {
			t.remedy += ", or delete the object so that the upgrade creates it anew"
		}
		t.remedy += s.deletionWarning()
	}
	return t
}

var containerResources = regexp.MustCompile(`^(.*ontainers\[\d+\]\.resources).*`)

func changedFields(fields []string) string {
	var places []string
	for _, path := range fields {
		// More or less of one resource or another is one and the same change.
		places = append(places, containerResources.ReplaceAllString(path, "$1"))
	}
	if places = slices.Compact(places); len(places) > 3 {
		places = append(places[:3], fmt.Sprintf("%d more fields", len(places)-3))
	}
	return strings.Join(places, ", ")
}

var deletedWith = map[string]string{
	"CustomResourceDefinition.apiextensions.k8s.io": "every object of its kind in the whole cluster",
	"Namespace":             "everything in it, volumes included",
	"PersistentVolume":      "its data, as a rule",
	"PersistentVolumeClaim": "its data, as a rule",
	"Secret":                "the passwords or the Helm revision that it holds",
	"StatefulSet.apps":      "its claims and their data if its retention policy is Delete",
}

// deletionWarning ends a remedy that offers to delete an object, with what else would be lost, and how a server's user gets at it.
func (s sentence) deletionWarning() (warning string) {
	kind := s.Object.Kind
	if lost := deletedWith[kind.String()]; lost != "" {
		warning = fmt.Sprintf("; deleting a %s also deletes %s", kind.Kind, lost)
	}
	if kind == volume.StatefulSet {
		warning += s.advise(orphaning)
	}
	return warning + s.advise(inCluster)
}
