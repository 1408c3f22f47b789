package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth-sh/berth/internal/report"
)

// maxAliasBytes bounds what aliases may add to a file that is not a values file.
const maxAliasBytes = 8 * MaxBytes

// Vetted decodes a file other than values, such as a snapshot. It refuses one whose layout would be misread,
// or whose aliases expand past all reason. Other faults are left to the file's own parser.
func Vetted(data []byte) ([]byte, error) {
	text, err := Decode(data)
	if err != nil {
		return nil, err
	}
	return text, vet(text)
}

// vet parses only the few files that could be at fault.
func vet(text []byte) error {
	if !bytes.ContainsRune(text, '\u00a0') && !bytes.ContainsRune(text, '\t') && !hasAnchor(text) || json.Valid(text) {
		return nil
	}
	documents, syntax := parseDocuments(string(text))
	if syntax != nil {
		if finding := syntaxError("the file", string(text), syntax)[0]; finding.Code == "values/indentation" || hasAnchor(text) {
			return errors.New(finding.Message)
		}
	}
	v := &vetting{}
	for _, document := range documents {
		if err := v.node(document, 0, false); err != nil {
			return err
		}
	}
	return nil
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
type vetting struct{ repeated int }

func (v *vetting) node(node *yaml.Node, aliases int, isKey bool) error {
	const perNode = 64
	if node.Kind == yaml.AliasNode {
		node, aliases = node.Alias, aliases+1
	}
	if aliases > 0 {
		v.repeated += perNode + len(node.Value)
	}
	switch {
	case v.repeated > maxAliasBytes || aliases > MaxDepth:
		return fmt.Errorf("its YAML aliases expand to more than %d MiB", maxAliasBytes>>20)
	case node.Style == 0 && (isKey && indentOf(node.Value) != "" || strings.HasPrefix(node.Value, "\u00a0-")):
		return errors.New(indentFinding("the file", node.Line, "\u00a0", report.Error).Message)
	}
	for i, child := range node.Content {
		if err := v.node(child, aliases, node.Kind == yaml.MappingNode && i%2 == 0); err != nil {
			return err
		}
	}
	return nil
}
