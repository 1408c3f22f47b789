package apiserver

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/snapshot"
)

var numberAndSuffix = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?)([a-zA-Z]*)$`)

// Meant returns what was probably meant by a legal quantity with a suspect unit:
// 200m for a cpu of 200Mi, 512Mi for a memory of 512m, 16384 for a GPU memory of 16Gi.
func Meant(name, text string) (meant string, suspect bool) {
	match := numberAndSuffix.FindStringSubmatch(text)
	amount, err := resource.ParseQuantity(text)
	if match == nil || err != nil || amount.IsZero() {
		return "", false
	}
	number, suffix := match[1], match[2]
	switch name {
	case "cpu":
		if suffix == "Mi" || suffix == "M" || suffix == "" && (amount.CmpInt64(500) >= 0 || amount.CmpInt64(100) >= 0 && amount.Value()%50 == 0) {
			return number + "m", true
		}
		if suffix != "" && strings.ContainsAny(suffix, "KGTPE") {
			return number, true
		}
	case "memory", "ephemeral-storage", "storage":
		// Kubernetes itself writes 1.2Gi as 1288490188800m, so only small amounts are suspect.
		if amount.CmpInt64(1<<16) <= 0 && (suffix == "m" || suffix == "" && amount.CmpInt64(64) >= 0) {
			return number + "Mi", true
		}
		if suffix == "" && amount.CmpInt64(64) < 0 {
			return number + "Gi", true
		}
	case string(gpu.Memory):
		switch suffix {
		case "Mi", "Gi", "Ti":
			return strconv.FormatInt(amount.Value()>>20, 10), true
		case "M", "G", "T":
			return strconv.FormatInt(amount.ScaledValue(resource.Mega), 10), true
		}
	}
	return "", false
}

// warnOfUnits looks at every resources block, so that it also covers pod templates in custom kinds.
func (r *request) warnOfUnits() {
	if r.kind.gvk.GroupKind() == snapshot.CRD {
		return
	}
	walk(nil, r.manifest.Object, func(steps []any, list string, value any) {
		amounts, _ := value.(map[string]any)
		if list != "requests" && list != "limits" || len(steps) < 2 || steps[len(steps)-2] != "resources" {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(amounts)) {
			text := fmt.Sprint(amounts[name])
			if meant, suspect := Meant(name, text); suspect {
				r.suspectUnit(pathOf(steps).Key(name).String(), name, text, meant)
			}
		}
	})
}

func (r *request) suspectUnit(path, name, text, meant string) {
	// Only a text that parses is suspect.
	amount, _ := resource.ParseQuantity(text)
	rule, container := cause.SuspectUnit{Resource: name, Meant: meant, Amount: amount}, containerAt(r.manifest, path)
	// A request and its limit often come from one value.
	if i := slices.IndexFunc(r.Causes, func(c cause.Cause) bool {
		other, _ := c.Rule.(cause.SuspectUnit)
		return other.Resource == name && c.Detail == text && c.Container == container
	}); i >= 0 {
		r.Causes[i].Fields = append(r.Causes[i].Fields, path)
		return
	}
	r.add(cause.Cause{Rule: rule, Effect: cause.Degrades, Detail: text, Fields: []string{path}, Container: container})
}

// NoteUnits repeats each warning about a unit in the errors that the same field causes.
func NoteUnits(causes []cause.Cause) {
	for _, unit := range causes {
		if _, suspect := unit.Rule.(cause.SuspectUnit); !suspect {
			continue
		}
		for i, c := range causes {
			if c.Fails() && c.Object == unit.Object && sharesQuantity(c.Fields, unit.Fields) {
				causes[i] = c.With(cause.Note{Topic: cause.SameQuantity, Cause: &unit})
			}
		}
	}
}

// sharesQuantity takes a request and its limit as one, since a missing request is the limit.
func sharesQuantity(fields, quantities []string) bool {
	same := strings.NewReplacer(".limits[", ".requests[")
	return slices.ContainsFunc(fields, func(path string) bool {
		return slices.ContainsFunc(quantities, func(quantity string) bool { return within(same.Replace(quantity), same.Replace(path)) })
	})
}
