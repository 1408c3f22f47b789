package wording

import (
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/report"
)

var timeUnits = []struct {
	length time.Duration
	name   string
}{{24 * time.Hour, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}, {time.Millisecond, "millisecond"}}

// Duration words a length of time exactly: "7 days", "1 hour 30 minutes".
func Duration(d time.Duration) string {
	var parts []string
	for _, unit := range timeUnits {
		if n := int(d / unit.length); n > 0 {
			parts, d = append(parts, report.Count(n, unit.name)), d%unit.length
		}
	}
	if parts == nil {
		return "0 seconds"
	}
	return strings.Join(parts, " ")
}
