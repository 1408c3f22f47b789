package conceal

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// StoredDiff returns a copy of a finished diff without the passwords that their names give away. It is for a diff that was
// stored, whose objects are no longer at hand. Revisions are the values of the revisions that it compares.
func StoredDiff(stored *report.Diff, revisions ...map[string]any) *report.Diff {
	if stored == nil {
		return nil
	}
	var secrets Secrets
	masked := make([]map[string]any, len(revisions))
	for i, given := range revisions {
		secrets.LearnValues(given)
		masked[i] = Masked(given)
	}
	diff := &report.Diff{Baseline: stored.Baseline, Values: slices.Clone(stored.Values), Objects: slices.Clone(stored.Objects), Restarts: stored.Restarts}
	for i, change := range diff.Objects {
		diff.Objects[i].Patch = passwords{secrets.suspect}.maskPatch(change.Patch)
	}
	for i, change := range diff.Objects {
		diff.Objects[i].Patch = secrets.Text(change.Patch)
	}
	for i, change := range diff.Values {
		path, _ := values.ParsePath(change.Path)
		whole := slices.ContainsFunc(masked, func(given map[string]any) bool { value, _ := path.Get(given); return value == report.Hidden })
		show := func(value any) any {
			if whole && value != nil {
				return report.Hidden
			}
			return secrets.Value(value)
		}
		diff.Values[i].Before, diff.Values[i].After = show(change.Before), show(change.After)
	}
	return diff
}

// patchLine splits a line of a patch into its sign, its indentation, a dash, the key name or value, and the rest.
var patchLine = regexp.MustCompile(`^([-+ ])( *)(- )?(name: |value: )?(.*)$`)

// maskPatch follows the old text and the new one apart, since each has its own line before a password.
func (p passwords) maskPatch(patch string) string {
	lines, last := strings.Split(patch, "\n"), map[string]string{}
	for i, line := range lines {
		parts := patchLine.FindStringSubmatch(line)
		if parts == nil {
			clear(last)
			continue
		}
		sign, isItem, key, rest := parts[1], parts[3] != "" && parts[4] == "", parts[4], parts[5]
		name, next := "", ""
		switch before := last[sign]; {
		case key == "name: ", isItem && strings.HasPrefix(rest, "-") && !strings.ContainsAny(rest, "= "):
			next = rest
		case key == "value: ", isItem && strings.HasPrefix(before, "-") && !strings.HasPrefix(rest, "--"):
			name = before
		}
		if name != "" && namesPassword(name) {
			rest = p.hide(strings.Trim(rest, `"'`))
		}
		if masked := p.maskText(rest); masked != parts[5] && strings.Contains(masked, report.Hidden) {
			lines[i] = strings.TrimSuffix(line, parts[5]) + masked
		}
		if last[sign] = next; sign == " " {
			last["-"], last["+"] = next, next
		} else {
			last[" "] = next
		}
	}
	return strings.Join(lines, "\n")
}
