package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

func (l *linter) unchangedBy(trial Trial) bool {
	output := l.Render(trial)
	return output != nil && maps.Equal(output.Files, l.First.Files)
}

func (l *linter) changesBy(trial Trial) []change { return l.changes(l.First, l.Render(trial)) }

// change is one field that differs between two renders.
type change struct {
	Object
	field         values.Path
	before, after any
}

func (o Object) text(steps ...any) string {
	value, _ := values.Path(steps).Get(o.Content)
	text, _ := value.(string)
	return text
}

func (o Object) object() *report.Object {
	return &report.Object{Kind: o.text("kind"), Name: o.text("metadata", "name")}
}

// changes compares the documents of each file in their order.
func (l *linter) changes(a, b *Output) []change {
	if a == nil || b == nil {
		return nil
	}
	var changes []change
	for _, file := range slices.Sorted(maps.Keys(a.Files)) {
		if a.Files[file] == b.Files[file] || strings.HasSuffix(file, "NOTES.txt") {
			continue
		}
		others := l.Parse(b.Files[file])
		for i, before := range l.Parse(a.Files[file]) {
			// A document that does not parse, or is not there, counts as empty.
			var after map[string]any
			if i < len(others) {
				after = others[i]
			}
			if before != nil {
				changes = append(changes, differences(Object{File: file, Content: before}, after)...)
			}
		}
	}
	return changes
}

func differences(o Object, after map[string]any) []change {
	var changes []change
	for field, old := range values.Leaves(o.Content) {
		if now, _ := field.Get(after); !values.Equal(old, now) {
			changes = append(changes, change{o, field, old, now})
		}
	}
	for field, now := range values.Leaves(after) {
		if _, found := field.Get(o.Content); !found {
			changes = append(changes, change{o, field, nil, now})
		}
	}
	return changes
}

// describeChanges names fields and never their contents, which may be secret.
func describeChanges(lead string, changes []change) []string {
	var notes []string
	for _, c := range changes[:min(len(changes), maxShown)] {
		notes = append(notes, fmt.Sprintf("%s: %s in %s, %s", lead, c.object(), c.File, c.fieldName()))
	}
	return notes
}

// warning begins a finding about a value that reaches the change's field.
func (c change) warning(code report.Code, path values.Path, label string) report.Finding {
	return report.Finding{
		Code: code, Severity: report.Warning, Object: c.object(), Template: &report.Template{File: c.File},
		Values: []report.Value{{Path: path.String(), Label: label}},
		Notes:  []string{fmt.Sprintf("it reaches %s, %s", c.object(), c.fieldName())},
	}
}

// fieldName calls a list's entries by their names, where they have any: containers[web].env[TOKEN].value.
func (c change) fieldName() string {
	var text strings.Builder
	for i, step := range c.field {
		if key, isKey := step.(string); isKey {
			text.WriteString("." + key)
		} else if name := c.text(c.field[:i+1].Child("name")...); name != "" && c.field.Key() != "name" {
			text.WriteString("[" + name + "]")
		} else {
			fmt.Fprintf(&text, "[%d]", step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

func joinPaths(paths []values.Path, separator string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = path.String()
	}
	return strings.Join(names, separator)
}
