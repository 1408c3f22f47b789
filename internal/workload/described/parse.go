package described

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"unicode/utf8"

	nodes "go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

const (
	// MaxSize bounds one description, and MaxFileSize a file of several.
	MaxSize     = 16 << 10
	MaxFileSize = 1 << 20
	// MaxCount bounds the descriptions of a file, and those that a server stores.
	MaxCount = 100
)

// Parse reads one or more descriptions, with --- between them.
func Parse(data []byte) (all []*Description, _ error) {
	switch {
	case len(data) > MaxFileSize:
		return nil, fmt.Errorf("it is larger than %d MiB, which is the limit", MaxFileSize>>20)
	case !utf8.Valid(data) || bytes.ContainsRune(data, 0):
		return nil, errors.New("it is not text in UTF-8")
	}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		d, invalid := parseDocument(document)
		switch err = cmp.Or(err, invalid); {
		case err != nil && len(all) > 0:
			return nil, fmt.Errorf("description %d: %w", len(all)+1, err)
		case err != nil:
			return nil, err
		case d == nil:
			continue
		case slices.ContainsFunc(all, d.Overlaps):
			return nil, fmt.Errorf("%s is described twice", d.GroupKind())
		case len(all) == MaxCount:
			return nil, fmt.Errorf("it has more than %d descriptions, which is the limit", MaxCount)
		}
		all = append(all, d)
	}
	if len(all) == 0 {
		return nil, errors.New("it holds no description")
	}
	return all, nil
}

// Overlaps reports whether two descriptions have one kind or one name.
func (d *Description) Overlaps(other *Description) bool {
	return d.GroupKind() == other.GroupKind() || d.Name() == other.Name()
}

// parseDocument gives nil for a document that holds only comments.
func parseDocument(document []byte) (*Description, error) {
	if len(document) > MaxSize {
		return nil, fmt.Errorf("the description is larger than %d KiB, which is the limit", MaxSize>>10)
	}
	// Aliases could make a short document take any amount of memory.
	var root nodes.Node
	if nodes.Unmarshal(document, &root) == nil && hasAlias(&root) {
		return nil, errors.New("a description cannot use YAML aliases")
	}
	content, err := yaml.YAMLToJSONStrict(document)
	if err != nil || string(content) == "null" {
		return nil, err
	}
	d := &Description{Text: string(document)}
	unknown, err := strictjson.UnmarshalStrict(content, d)
	if err := cmp.Or(plainly(err), cmp.Or(unknown...)); err != nil {
		return nil, err
	}
	return d, d.validate()
}

func hasAlias(node *nodes.Node) bool {
	return node.Kind == nodes.AliasNode || slices.ContainsFunc(node.Content, hasAlias)
}

// plainly keeps Go's types out of an error.
func plainly(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	wanted := map[reflect.Kind]string{reflect.Slice: "a list", reflect.Struct: "a map", reflect.String: "text", reflect.Bool: "true or false"}
	return fmt.Errorf("%s must be %s", cmp.Or(wrong.Field, "a description"), cmp.Or(wanted[wrong.Type.Kind()], "a whole number"))
}
