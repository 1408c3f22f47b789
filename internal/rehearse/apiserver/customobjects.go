package apiserver

import (
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// customObjects gives the field manager what a scheme gives it for built-in kinds.
// Conversion webhooks cannot be called, so versions differ only in name.
type customObjects struct{ schema *customSchema }

func (customObjects) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(gvk)
	return object, nil
}

func (c customObjects) Default(object runtime.Object) {
	c.schema.applyDefaults(ToUnstructured(object))
}

func (customObjects) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	out := in.DeepCopyObject()
	if gvk, ok := target.KindForGroupVersionKinds([]schema.GroupVersionKind{kindOf(in)}); ok {
		out.GetObjectKind().SetGroupVersionKind(gvk)
	}
	return out, nil
}

func (customObjects) Convert(in, out, _ any) error {
	from, fromOK := in.(*unstructured.Unstructured)
	to, toOK := out.(*unstructured.Unstructured)
	if !fromOK || !toOK {
		return errors.New("custom resources are unstructured")
	}
	from.DeepCopyInto(to)
	return nil
}

func (customObjects) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return label, value, nil
}
