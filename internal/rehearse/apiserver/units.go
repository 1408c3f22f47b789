package apiserver

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

const gpuMemory = "nvidia.com/gpumem"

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
	case gpuMemory:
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
	amount, unit := resource.MustParse(text), "bytes"
	switch name {
	case "cpu":
		unit = "cores"
	case gpuMemory:
		unit = "MiB"
	}
	f := report.Finding{
		Code: "api/suspect-unit", Severity: report.Warning, Fields: []string{path}, Container: containerAt(r.manifest, path),
		Message: fmt.Sprintf("%s sets %s to %s, which means %s %s", r.subject, name, text, strconv.FormatFloat(amount.AsFloat64Slow(), 'f', -1, 64), unit),
		Help:    fmt.Sprintf("did you mean %s?", meant),
	}
	// A request and its limit often come from one value.
	if i := slices.IndexFunc(r.Findings, func(g report.Finding) bool { return g.Message == f.Message && g.Container == f.Container }); i >= 0 {
		r.Findings[i].Fields = append(r.Findings[i].Fields, path)
		return
	}
	r.add(f)
}

// NoteUnits repeats each warning about a unit in the errors that the same field causes.
func NoteUnits(findings []report.Finding) {
	for _, unit := range findings {
		if unit.Code != "api/suspect-unit" {
			continue
		}
		for i, f := range findings {
			if f.Severity == report.Error && f.Object != nil && *f.Object == *unit.Object && sharesQuantity(f.Fields, unit.Fields) {
				findings[i].Notes = append(slices.Clip(f.Notes), unit.Message+": "+unit.Help)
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
