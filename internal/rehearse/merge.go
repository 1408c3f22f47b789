package rehearse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/report"
)

// mostNamed bounds the objects that a merged finding lists.
const mostNamed = 8

// mergeAbsences makes one finding of a kind, a Secret, a ConfigMap or a key that several objects miss.
func mergeAbsences(findings []report.Finding) (merged []report.Finding) {
	first, others := map[string]int{}, map[int][]string{}
	for _, f := range findings {
		absent := absenceIn(f)
		switch i, seen := first[absent]; {
		case absent == "" || !seen:
			first[absent], merged = len(merged), append(merged, f)
		case *merged[i].Object != *f.Object && !slices.Contains(others[i], f.Object.String()):
			others[i] = append(others[i], f.Object.String())
		}
	}
	for i, names := range others {
		note := "the same holds for " + strings.Join(names[:min(len(names), mostNamed)], ", ")
		if len(names) > mostNamed {
			note += fmt.Sprintf(" and %d more", len(names)-mostNamed)
		}
		merged[i].Notes = append(slices.Clip(merged[i].Notes), note)
	}
	return merged
}

// absenceIn identifies what a finding misses, whoever misses it, or is empty.
func absenceIn(f report.Finding) string {
	if f.Object == nil {
		return ""
	}
	absent := string(f.Severity) + strings.TrimPrefix(f.Message, f.Object.String())
	switch f.Code {
	case "start/missing-object", "start/missing-key":
		return f.Object.Namespace + absent
	case "api/unknown-kind":
		return f.Object.Kind + absent
	}
	return ""
}
