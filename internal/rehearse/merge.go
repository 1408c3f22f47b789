package rehearse

import (
	"slices"

	"github.com/berth-sh/berth/internal/cause"
)

// mergeAbsences makes one cause of a kind, a Secret, a ConfigMap or a key that several objects miss.
func mergeAbsences(causes []cause.Cause) (merged []cause.Cause) {
	type absence struct {
		missing cause.Ref
		// detail is the key, or the apiVersion.
		detail  string
		effect  cause.Effect
		certain bool
	}
	first, missedBy := map[absence]int{}, map[absence][]cause.Ref{}
	for _, c := range causes {
		_, isKey := c.Rule.(cause.MissingKey)
		absent := absence{c.Related, c.Detail, c.Effect, len(c.Doubts) == 0}
		switch i, seen := first[absent]; {
		case !isKey && c.Rule != cause.MissingObject && c.Rule != cause.UnknownKind:
			merged = append(merged, c)
			continue
		case !seen:
			first[absent], merged = len(merged), append(merged, c)
		case !slices.Contains(missedBy[absent], c.Object):
			merged[i] = merged[i].With(cause.Note{Topic: cause.SameFor, Object: c.Object})
		}
		missedBy[absent] = append(missedBy[absent], c.Object)
	}
	return merged
}
