package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// What aliases may add to a file, and how deeply one may lie within another.
const (
	maxAliasBytes = 32 << 20
	maxAliasDepth = 100
)

// DecodeYAML decodes a YAML or JSON file, which an error calls name. It refuses what Kubernetes' parser would misread,
// report without its cause, or expand past all reason. Other faults are left to that parser.
func DecodeYAML(name string, data []byte) ([]byte, error) {
	text, err := Decode(data)
	// A snapshot can be large, so only the few files that could be at fault are parsed twice.
	if err != nil || !bytes.ContainsRune(text, '\u00a0') && !bytes.ContainsRune(text, '\t') && !hasAnchor(text) || json.Valid(text) {
		return text, err
	}
	documents, err := Documents(text)
	if err != nil {
		if fault := Explain(text, err); fault.Layout != "" || hasAnchor(text) {
			return nil, fmt.Errorf("%.2000s", fault.In(name))
		}
	}
	v := &vetting{name: name}
	for _, document := range documents {
		if err := v.node(document, 0, false); err != nil {
			return nil, err
		}
	}
	return text, nil
}

func hasAnchor(text []byte) bool {
	for rest := text; ; {
		before, after, found := bytes.Cut(rest, []byte("&"))
		if !found || len(after) == 0 {
			return false
		}
		if (len(before) == 0 || bytes.ContainsAny(before[len(before)-1:], " \t\n[{,:")) && !bytes.ContainsAny(after[:1], " &\r\n") {
			return true
		}
		rest = after
	}
}

// vetting counts the bytes that aliases repeat.
type vetting struct {
	name     string
	repeated int
}

func (v *vetting) node(node *yaml.Node, aliases int, isKey bool) error {
	const perNode = 64
	if node.Kind == yaml.AliasNode {
		node, aliases = node.Alias, aliases+1
	}
	if aliases > 0 {
		v.repeated += perNode + len(node.Value)
	}
	switch {
	case v.repeated > maxAliasBytes || aliases > maxAliasDepth:
		return fmt.Errorf("its YAML aliases expand to more than %d MiB", maxAliasBytes>>20)
	case node.Style == 0 && (isKey && strings.TrimLeftFunc(node.Value, unicode.IsSpace) != node.Value || strings.HasPrefix(node.Value, "\u00a0-")):
		return errors.New(Fault{Line: node.Line, Layout: NonBreakingSpaces}.In(v.name))
	}
	for i, child := range node.Content {
		if err := v.node(child, aliases, node.Kind == yaml.MappingNode && i%2 == 0); err != nil {
			return err
		}
	}
	return nil
}
