package admit

import (
	"context"
	"fmt"
	"strings"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
)

// basis is what a check stood on besides its request: the instance, the chart and the preset.
// A request that returns it is refused once one of them has changed.
type basis [3]string

func basisOf(r instance.Record, sub subject) basis {
	var chart string
	if sub.archive != nil {
		chart = sub.archive.Chart + " " + sub.archive.Digest
	}
	short := func(parts ...any) string { return digest(fmt.Appendln(nil, parts...))[:16] }
	return basis{short(r.OperationID, r.Revision, r.Status == instance.Uninstalled, r.ResumeTo > 0, sub.rollbackTo), short(chart), short(sub.preset, sub.presetYAML)}
}

func (b basis) String() string { return strings.Join(b[:], ".") }

// confirms is nil if reviewed is empty, or is this basis.
func (b basis) confirms(reviewed string, r instance.Record, sub subject) error {
	parts, changed := strings.Split(reviewed, "."), ""
	switch {
	case reviewed == "" || reviewed == b.String():
		return nil
	case len(parts) != len(b):
		return fault.Invalid.Fieldf("reviewed", "%.80q is not the basis of a report", reviewed)
	case parts[0] != b[0]:
		changed = "instance " + r.Name
	case parts[1] != b[1]:
		changed = "the chart"
	default:
		changed = strings.TrimSpace("the preset " + sub.preset)
	}
	return fault.Conflict.Fieldf("reviewed", "%s has changed since this was reviewed, so nothing was applied: review it again", changed)
}

// overtaken is the error for a request whose instance another request has made or changed during its check.
// The check then saw the other's revision, and its findings about that would mislead.
func overtaken(ctx context.Context, instances instance.Records, r instance.Record) error {
	switch now, err := instances.Find(ctx, r.Ref()); {
	case err != nil:
		return nil
	case r.ID == "":
		return r.Ref().Taken()
	case now.OperationID != r.OperationID:
		return r.Changed()
	}
	return nil
}
