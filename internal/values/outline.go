package values

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
	helmyaml "sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/textfile"
)

// outline is what a file's text says beyond its values: where each stands, and what Helm reads otherwise than it looks.
type outline struct {
	name     string
	marks    map[string]mark
	findings []report.Finding
	// checked keeps a node that aliases repeat from being reported again.
	checked map[*yaml.Node]bool
}

// outlineOf needs documents that passed measure.
func outlineOf(name string, documents []*yaml.Node) *outline {
	o := &outline{name: name, marks: map[string]mark{}, checked: map[*yaml.Node]bool{}}
	for _, document := range documents {
		o.visit(nil, document, document)
	}
	return o
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// visit reports whether the node or anything in it has an anchor.
func (o *outline) visit(path Path, key, node *yaml.Node) bool {
	at := mark{line: key.Line, column: key.Column, keyLine: key.Line, keyColumn: key.Column, anchored: node.Anchor != ""}
	switch node = resolved(node); node.Kind {
	case yaml.MappingNode:
		at.anchored = o.visitMapping(path, node) || at.anchored
	case yaml.SequenceNode:
		for i, item := range node.Content {
			at.anchored = o.visit(path.Child(i), item, item) || at.anchored
		}
	default:
		at.line, at.column, at.blank = node.Line, node.Column, node.Tag == "!!null" && node.Value == ""
		if node.Style == 0 && (node.Tag == "!!int" || node.Tag == "!!float" || isBooleanWord(node.Value)) {
			at.written = node.Value
		}
		o.checkSpaces(node)
	}
	o.marks[path.String()] = at
	return at.anchored
}

func (o *outline) visitMapping(path Path, node *yaml.Node) (anchored bool) {
	seen, merged := map[string]*yaml.Node{}, false
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Tag == "!!merge" {
			o.visitMerged(path, resolved(value))
			if !merged && !o.checked[node] {
				o.checkMerge(path, key, seen)
			}
			merged = true
			continue
		}
		name := keyAsRead(resolved(key))
		if !o.checked[node] {
			o.checkKey(path, name, key, seen[name])
		}
		seen[name] = key
		anchored = o.visit(path.Child(name), key, value) || anchored
	}
	o.checked[node] = true
	return anchored
}

// checkMerge warns of keys above a "<<" that has them too. YAML lets them win, but Helm's parser does not.
func (o *outline) checkMerge(parent Path, merge *yaml.Node, above map[string]*yaml.Node) {
	for _, name := range slices.Sorted(maps.Keys(above)) {
		path, key := parent.Child(name), above[name]
		if at := o.marks[path.String()]; at.keyLine != key.Line || at.keyColumn != key.Column {
			o.findings = append(o.findings, report.Finding{
				Code: "values/duplicate-key", Severity: report.Warning,
				Message: fmt.Sprintf("%s sets %s before a << that has it too, and Helm ignores the first", o.name, path),
				Values:  []report.Value{o.place(path, merge, "this is used"), o.place(path, key, "this is dropped")},
				Help:    "move the line with << to the top of its map",
			})
		}
	}
}

// visitMerged follows "<<". Of several maps, the first wins.
func (o *outline) visitMerged(path Path, node *yaml.Node) {
	if node.Kind == yaml.MappingNode {
		o.visitMapping(path, node)
		return
	}
	for _, item := range slices.Backward(node.Content) {
		o.visitMerged(path, resolved(item))
	}
}

// isBooleanWord reports whether YAML 1.1, which Helm reads, takes the word for a boolean where YAML 1.2 does not.
func isBooleanWord(word string) bool {
	switch word {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return true
	}
	return false
}

// keyAsRead is the string that Helm makes of a key.
func keyAsRead(key *yaml.Node) string {
	if key.Style != 0 || key.Tag == "!!str" && !isBooleanWord(key.Value) {
		return key.Value
	}
	var read map[string]any
	if helmyaml.Unmarshal([]byte(key.Value+": 0"), &read) == nil {
		for name := range read {
			return name
		}
	}
	return key.Value
}

func (o *outline) checkKey(parent Path, name string, key, earlier *yaml.Node) {
	o.checkSpaces(key)
	path := parent.Child(name)
	if written := resolved(key).Value; name != written {
		o.findings = append(o.findings, report.Finding{
			Code: "values/key-retyped", Severity: report.Warning,
			Message: fmt.Sprintf("Helm reads the key %s as %s", parent.Child(written), path),
			Values:  []report.Value{o.place(path, key, "read as "+name)},
			Notes:   []string{"without quotes, Helm takes on, off, yes, no, y and n for booleans, and digits for a number"},
			Help:    fmt.Sprintf("quote the key: %q", written),
		})
	}
	if earlier != nil {
		o.findings = append(o.findings, report.Finding{
			Code: "values/duplicate-key", Severity: report.Warning,
			Message: fmt.Sprintf("%s sets %s twice, and Helm ignores the first", o.name, path),
			Values:  []report.Value{o.place(path, key, "this is used"), o.place(path, earlier, "this is dropped whole")},
			Help:    fmt.Sprintf("join lines %d and %d under one key", earlier.Line, key.Line),
		})
	}
}

// checkSpaces finds non-breaking spaces that were meant as layout, which YAML reads as part of the text.
func (o *outline) checkSpaces(node *yaml.Node) {
	if node.Style != 0 || o.checked[node] || !textfile.HasNonBreakingLayout(node.Value) {
		return
	}
	o.checked[node] = true
	finding := unreadable(o.name, textfile.Fault{Line: node.Line, Layout: textfile.NonBreakingSpaces})[0]
	finding.Severity = report.Warning
	finding.Notes = []string{"Helm reads them as part of the text, so this line does not set the value that it seems to"}
	o.findings = append(o.findings, finding)
}

func (o *outline) place(path Path, node *yaml.Node, label string) report.Value {
	return report.Value{Path: path.String(), Layer: o.name, Line: node.Line, Column: node.Column, Label: label}
}

// exact is a copy of what Helm read, with each number as it was written where JSON can say that.
func (o *outline) exact(path Path, node any) any {
	switch node := node.(type) {
	case map[string]any:
		table := make(map[string]any, len(node))
		for key, value := range node {
			table[key] = o.exact(path.Child(key), value)
		}
		return table
	case []any:
		list := make([]any, len(node))
		for i, item := range node {
			list[i] = o.exact(path.Child(i), item)
		}
		return list
	case float64:
		written := o.marks[path.String()].written
		if float, err := strconv.ParseFloat(written, 64); err == nil && float == node && json.Valid([]byte(written)) {
			return json.Number(written)
		}
		return json.Number(strconv.FormatFloat(node, 'f', -1, 64))
	}
	return node
}
