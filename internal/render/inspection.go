package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/render/merges"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

const (
	// maxTrials and maxTrialTime bound the renders that warnings may add. A suspicion left untried stays quiet.
	maxTrials    = 24
	maxTrialTime = 8 * time.Second
	// maxShown bounds the values, places or fields that one finding lists.
	maxShown = 5
)

// inspection looks for what runs, but not as meant. It suspects cheaply, and confirms by rendering again.
type inspection struct {
	*task
	trials   int
	deadline time.Time
}

func (t *task) inspect() *inspection {
	return &inspection{task: t, deadline: time.Now().Add(maxTrialTime)}
}

func (t *task) warnings() *warnings {
	in, w := t.inspect(), &warnings{}
	if t.effective == nil {
		return w
	}
	var random []report.Finding
	if t.first != nil {
		// A server refuses an upgrade on these, so other suspicions must not use up the trials first.
		random = in.randomWarnings()
	}
	in.unreadKeys(w)
	if t.first != nil {
		w.Findings = slices.Concat(w.Findings, in.mergeWarnings(), in.numberWarnings(), in.quotedBooleans(),
			in.ignoredZeroes(), in.uncastAmounts(), in.misprints(), in.emptyValues(), random)
	}
	return w
}

// variation is how a trial differs from the first render.
type variation struct {
	values  map[string]any
	correct []merges.Suspicion
	// seed, if set, makes it the next upgrade: with other random strings, and the release's objects there to look up.
	seed int
	// cast is a text that int and its kin turn into castMark.
	cast string
}

// try gives nil if the trial failed, or if there is no time for it.
func (in *inspection) try(v variation) *pass {
	if in.trials++; in.trials > maxTrials || time.Now().After(in.deadline) {
		return nil
	}
	t := *in.task
	if v.values != nil {
		t.Values = v.values
	}
	if v.seed != 0 {
		t.Upgrade, t.lookups = true, in.afterDeployment()
	}
	p, err := t.prepare(t.Values)
	if err != nil {
		return nil
	}
	p.dice.seed, p.corrections, p.conversions.marked = v.seed, v.correct, v.cast
	if p.execute(v.correct != nil) != nil {
		return nil
	}
	return p
}

func (in *inspection) unchangedBy(v variation) bool {
	p := in.try(v)
	return p != nil && maps.Equal(p.files, in.first.files)
}

func (in *inspection) changesBy(v variation) []change { return in.changes(in.first, in.try(v)) }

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
func (in *inspection) changes(a, b *pass) []change {
	if a == nil || b == nil {
		return nil
	}
	var changes []change
	files, _ := withoutNotes(a.files, "")
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if a.files[file] == b.files[file] {
			continue
		}
		others := split(b.files[file])
		for i, text := range split(a.files[file]) {
			// A document that does not parse, or is not there, counts as empty.
			before, _ := in.parsed.parse(text)
			var after map[string]any
			if i < len(others) {
				after, _ = in.parsed.parse(others[i])
			}
			if before != nil {
				changes = append(changes, differences(Object{File: relative(file), Content: before}, after)...)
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
