package rehearse

import (
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/report"
)

// mergeAbsences makes one finding of a Secret, a ConfigMap or a key that several workloads of a namespace miss.
func mergeAbsences(findings []report.Finding) (merged []report.Finding) {
	absence := func(f report.Finding) string {
		if f.Code != "start/missing-object" && f.Code != "start/missing-key" {
			return ""
		}
		return string(f.Severity) + f.Object.Namespace + strings.TrimPrefix(f.Message, f.Object.String())
	}
	for _, f := range findings {
		i := -1
		if absent := absence(f); absent != "" {
			i = slices.IndexFunc(merged, func(first report.Finding) bool { return absence(first) == absent })
		}
		if i < 0 {
			merged = append(merged, f)
		} else if *merged[i].Object != *f.Object {
			merged[i].Notes = append(slices.Clip(merged[i].Notes), f.Object.String()+" needs it too")
		}
	}
	return merged
}
