package values

import (
	"sync"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/textfile"
)

type role int

const (
	given role = iota
	defaults
	preset
	previous
	forced
)

// Layer is one source of values: a file, a flag, an input or a chart's defaults.
type Layer struct {
	// Name is the file's name as the user gave it, or the flag or input.
	Name   string
	Values map[string]any
	// Text is the decoded file, if there is one.
	Text string

	role role
	// mount is where a subchart's defaults sit in its parent's values.
	mount Path
	// edits is set for flags such as --set env[1].name=x, which change a list in place.
	edits bool
	marks func() map[string]mark
}

// mark is what a file's text says about one path.
type mark struct {
	line, column       int
	keyLine, keyColumn int
	// written is the text of an unquoted scalar that is not read as a string.
	written string
	// anchored values may be there only to be repeated elsewhere.
	anchored bool
	// blank is a key with nothing after it.
	blank bool
}

// NewLayer is a layer with no text behind it.
func NewLayer(name string, tree map[string]any) *Layer { return &Layer{Name: name, Values: tree} }

// Defaults is the values.yaml of a chart, or of the subchart whose values sit at mount.
// The text is parsed only if a line is asked for.
func Defaults(name string, mount Path, tree map[string]any, text string) *Layer {
	return &Layer{Name: name, Values: tree, Text: text, role: defaults, mount: mount,
		marks: sync.OnceValue(func() map[string]mark {
			documents, _ := textfile.Documents([]byte(text)) // Helm has accepted the file; at worst its lines are unknown.
			if measure(documents) != nil {
				return nil
			}
			return outlineOf(name, documents).marks
		})}
}

// local is the path within the layer's own values.
func (l *Layer) local(path Path) (Path, bool) {
	if !path.HasPrefix(l.mount) {
		return nil, false
	}
	return path[len(l.mount):], true
}

func (l *Layer) get(path Path) (any, bool) {
	local, ok := l.local(path)
	if !ok || len(local) == 0 {
		return nil, false
	}
	value, found := local.Get(l.Values)
	if _, inList := local[len(local)-1].(int); l.edits && inList && value == nil {
		return nil, false // Only padding before the index that the flag set.
	}
	return value, found
}

func (l *Layer) mark(path Path) mark {
	local, ok := l.local(path)
	if !ok || l.marks == nil {
		return mark{}
	}
	return l.marks()[local.String()]
}

// origin is the layer's own value at the path, and its place.
func (l *Layer) origin(path Path) Origin {
	value, _ := l.get(path)
	at := l.mark(path)
	return Origin{Value: value, Layer: l.Name, Line: at.line, Column: at.column}
}

func (l *Layer) cite(path Path, label string) report.Value {
	cited := l.origin(path).cite(path)
	cited.Label = label
	return cited
}

// Origin is a value as one layer sets it.
type Origin struct {
	Value  any    `json:"value"`
	Layer  string `json:"layer"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (o Origin) cite(path Path) report.Value {
	return report.Value{Path: path.String(), Value: hideCredential(path, o.Value), Layer: o.Layer, Line: o.Line, Column: o.Column}
}
