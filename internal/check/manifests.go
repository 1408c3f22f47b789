package check

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/values"
)

// ParseManifests reads a file of objects, in YAML or JSON, for Request.Manifests.
func ParseManifests(name string, data []byte) ([]rehearse.Object, error) {
	if len(data) > render.MaxOutput {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, render.MaxOutput>>20)
	}
	text, err := values.Vetted(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	objects, err := parseObjects(text, func([]byte) string { return name })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return objects, nil
}

var sourceComment = regexp.MustCompile(`(?m)^# Source: [^/\n]+/(.+)$`)

// parseStored reads a manifest as Helm stores it, where a comment names each object's template.
func parseStored(manifest string) ([]rehearse.Object, error) {
	return parseObjects([]byte(manifest), func(document []byte) string {
		if match := sourceComment.FindSubmatch(document); match != nil {
			return string(match[1])
		}
		return ""
	})
}

func parseObjects(text []byte, fileOf func(document []byte) string) ([]rehearse.Object, error) {
	var objects []rehearse.Object
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		items, err := parseDocument(document)
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
		for _, item := range items {
			objects = append(objects, rehearse.Object{Unstructured: item, File: fileOf(document)})
		}
	}
}

// parseDocument gives no object for a document of comments, and the items of a List.
func parseDocument(document []byte) (items []*unstructured.Unstructured, err error) {
	data, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	switch err := utiljson.Unmarshal(data, &object.Object); {
	case err != nil:
		return nil, errors.New("it is not a Kubernetes object")
	case len(object.Object) == 0:
		return nil, nil
	case render.TooDeep(object.Object):
		return nil, fmt.Errorf("it nests more than %d levels deep", render.MaxDepth)
	case !object.IsList():
		return append(items, object), nil
	}
	err = object.EachListItem(func(item runtime.Object) error {
		items = append(items, item.(*unstructured.Unstructured))
		return nil
	})
	return items, err
}
