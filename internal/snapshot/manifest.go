package snapshot

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Declared is one object of a manifest.
type Declared struct {
	*unstructured.Unstructured
	// File is its template, relative to the chart's root, where Helm's comment names one.
	File string
}

var sourceComment = regexp.MustCompile(`(?m)^# Source: [^/\n]+/(.+)$`)

// ParseManifest gives the objects of every document that it can read, and the error of the first that it cannot.
func ParseManifest(manifest string) (objects []Declared, failure error) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifest)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, failure
		} else if err != nil {
			return objects, cmp.Or(failure, err)
		}
		items, err := itemsOf(document)
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("document %d: %w", number, err))
		}
		var file string
		if match := sourceComment.FindSubmatch(document); match != nil {
			file = string(match[1])
		}
		for _, item := range items {
			objects = append(objects, Declared{Unstructured: item, File: file})
		}
	}
}

// itemsOf gives no object for a document of comments, and the items of a List.
func itemsOf(document []byte) (items []*unstructured.Unstructured, err error) {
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
	}
	items = Flatten(object)
	if slices.ContainsFunc(items, isEmpty) {
		return slices.DeleteFunc(items, isEmpty), errors.New("an item of the List is not a Kubernetes object")
	}
	return items, nil
}

func isEmpty(object *unstructured.Unstructured) bool { return object.Object == nil }
