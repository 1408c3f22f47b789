package apiserver

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

func (k *kind) typeConverter() managedfields.TypeConverter {
	switch {
	case k.custom != nil:
		return k.custom.typeConverter()
	case k.strategy != nil && clientscheme.Scheme.Recognizes(k.gvk) && !strings.HasPrefix(k.gvk.Group, "api"):
		return builtInTypes()
	}
	return managedfields.NewDeducedTypeConverter()
}

func (k *kind) fieldManager() (*managedfields.FieldManager, error) {
	var reset map[fieldpath.APIVersion]fieldpath.Filter
	switch strategy := k.strategy.(type) {
	case rest.ResetFieldsStrategy:
		reset = fieldpath.NewExcludeFilterSetMap(strategy.GetResetFields())
	case rest.ResetFieldsFilterStrategy:
		reset = strategy.GetResetFieldsFilter()
	}
	if k.custom != nil || k.strategy == nil {
		objects := customObjects{k.custom}
		return managedfields.NewDefaultCRDFieldManager(k.typeConverter(), objects, objects, objects, k.gvk, k.gvk.GroupVersion(), "", reset)
	}
	hub := schema.GroupVersion{Group: k.gvk.Group, Version: runtime.APIVersionInternal}
	return managedfields.NewDefaultFieldManager(k.typeConverter(), runtime.UnsafeObjectConvertor(scheme), scheme, scheme, k.gvk, hub, "", reset)
}

func (k *kind) empty() runtime.Object {
	if object, err := scheme.New(k.gvk); err == nil {
		return object
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(k.gvk)
	return object
}

// indexedPath turns field management's .containers[name="app"].image into containers[0].image.
func indexedPath(value any, managed string) string {
	var path *field.Path
	for rest := managed; rest != ""; {
		switch parent := value.(type) {
		case map[string]any:
			if name := longestField(parent, rest); name != "" {
				path, value, rest = child(path, name), parent[name], rest[1+len(name):]
				continue
			}
		case []any:
			if selector, after, found := strings.Cut(strings.TrimPrefix(rest, "["), "]"); found {
				if i := indexOf(parent, selector); i >= 0 {
					path, value, rest = path.Index(i), parent[i], after
					continue
				}
			}
		}
		return strings.TrimPrefix(managed, ".")
	}
	return path.String()
}

// longestField finds the key that a path begins with. Keys may hold dots, which the path does not escape.
func longestField(object map[string]any, path string) (longest string) {
	for name := range object {
		if len(name) > len(longest) && within(path, "."+name) {
			longest = name
		}
	}
	return longest
}

// indexOf finds the item that a selector such as port=80,protocol="TCP" picks. An absent key has its default.
func indexOf(list []any, selector string) int {
	for i, item := range list {
		object, _ := item.(map[string]any)
		matches := object != nil
		for pair := range strings.SplitSeq(selector, ",") {
			name, want, _ := strings.Cut(pair, "=")
			if have, set := object[name]; set && fmt.Sprint(have) != want && strconv.Quote(fmt.Sprint(have)) != want {
				matches = false
			}
		}
		if matches {
			return i
		}
	}
	return -1
}
