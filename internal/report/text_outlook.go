package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// maxPlacements keeps a DaemonSet on a large cluster to a few lines. The JSON has them all.
const maxPlacements = 8

func (p *printer) diff(d *Diff) {
	if d == nil || len(d.Values)+len(d.Objects)+len(d.Restarts) == 0 {
		return
	}
	p.baseline(d.Baseline)
	for _, change := range d.Values {
		p.line("%s %s: %s → %s", p.paint("value", blue), Plain(change.Path), orUnset(change.Before), orUnset(change.After))
	}
	for _, change := range d.Objects {
		p.line("%s %s", p.paint(Plain(change.Change), blue), Plain(change.Object.String()))
		for line := range strings.Lines(Plain(change.Patch)) {
			p.line("  %s", p.patchLine(strings.TrimSuffix(line, "\n")))
		}
	}
	for _, workload := range d.Restarts {
		p.line("%s the pods of %s", p.paint("restarts", yellow), Plain(workload.String()))
	}
	p.line("")
}

func (p *printer) baseline(b Baseline) {
	switch {
	case b.NothingApplied:
		p.line("No revision is applied, so there is none to compare with:")
	case len(b.Earlier) > 0:
		earlier := make([]string, len(b.Earlier))
		for i, revision := range b.Earlier {
			earlier[i] = fmt.Sprint("revision ", revision)
		}
		p.line("Changes from revision %d, which is applied in part, and from what is left of %s:", b.Revision, strings.Join(earlier, " and "))
	case b.Revision > 0:
		p.line("Changes from revision %d:", b.Revision)
	}
}

func orUnset(value any) string {
	if value == nil {
		return "(unset)"
	}
	return brief(value)
}

func (p *printer) patchLine(line string) string {
	switch {
	case strings.HasPrefix(line, "+"):
		return p.styles.NewStyle().Foreground(green).Render(line)
	case strings.HasPrefix(line, "-"):
		return p.styles.NewStyle().Foreground(red).Render(line)
	}
	return line
}

// quota shows only the keys that the deployment moves, or is refused by.
func (p *printer) quota(uses []QuotaUse) {
	var rows []string
	for _, u := range uses {
		if u.Asked != "" {
			u.Peak, u.After = u.Asked, "refused"
		}
		if u.Before != u.Peak || u.Before != u.After {
			rows = append(rows, strings.Join([]string{u.Quota, u.Resource, u.Before, u.Peak, u.After, u.Hard}, "\t"))
		}
	}
	p.table("QUOTA\tRESOURCE\tBEFORE\tPEAK\tAFTER\tLIMIT", rows)
}

func (p *printer) placements(placements []Placement) {
	var rows []string
	for _, placement := range placements[:min(len(placements), maxPlacements)] {
		rows = append(rows, fmt.Sprintf("%s\t%d\t%s", placement.Object, placement.Pods, placement.Node))
	}
	if more := len(placements) - maxPlacements; more > 0 {
		rows = append(rows, fmt.Sprintf("and %d more", more))
	}
	p.table("WORKLOAD\tPODS\tFIT ON", rows)
}

func (p *printer) table(heading string, rows []string) {
	if len(rows) == 0 {
		return
	}
	// Writes to a strings.Builder cannot fail.
	columns := tabwriter.NewWriter(&p.out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(columns, "%s\n%s\n\n", heading, Plain(strings.Join(rows, "\n")))
	_ = columns.Flush()
}
