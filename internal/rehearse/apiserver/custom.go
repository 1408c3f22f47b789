package apiserver

import (
	"errors"
	"maps"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// customSchema is one version of a CustomResourceDefinition, ready for use.
type customSchema struct {
	structure     *structural.Structural
	keepsUnknown  bool
	typeConverter func() managedfields.TypeConverter
}

// customKind builds a kind as the real server's handler does. A definition that cannot be read gives one without rules.
func customKind(definition *unstructured.Unstructured, gvk schema.GroupVersionKind) *kind {
	guessed, _ := meta.UnsafeGuessKindToResource(gvk)
	k := &kind{gvk: gvk, Mapping: Mapping{Resource: guessed, Namespaced: true, Custom: true}}
	crd, ok := newEntry(definition).typed().(*extensionsv1.CustomResourceDefinition)
	if !ok {
		return k
	}
	k.Resource.Resource, k.Namespaced = crd.Spec.Names.Plural, crd.Spec.Scope != extensionsv1.ClusterScoped
	for _, version := range crd.Spec.Versions {
		if version.Name == gvk.Version {
			// A failure leaves the strategy unset, which is reported as unchecked.
			_ = k.compile(crd, version)
		}
	}
	return k
}

func (k *kind) compile(crd *extensionsv1.CustomResourceDefinition, served extensionsv1.CustomResourceDefinitionVersion) error {
	var version apiextensions.CustomResourceDefinitionVersion
	if err := scheme.Convert(&served, &version, nil); err != nil {
		return err
	}
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return errors.New("no schema")
	}
	structure, err := structural.NewStructural(version.Schema.OpenAPIV3Schema)
	if err != nil {
		return err
	}
	structure = structure.DeepCopy()
	if err := defaulting.PruneDefaults(structure); err != nil {
		return err
	}
	validator, _, err := validation.NewSchemaValidator(version.Schema.OpenAPIV3Schema)
	if err != nil {
		return err
	}
	var subresources apiextensions.CustomResourceSubresources
	if version.Subresources != nil {
		subresources = *version.Subresources
	}
	k.strategy = customresource.NewStrategy(crdserverscheme.NewUnstructuredObjectTyper(), k.Namespaced, k.gvk,
		validator, nil, structure, subresources.Status, subresources.Scale, served.SelectableFields)
	k.custom = &customSchema{
		structure:     structure,
		keepsUnknown:  crd.Spec.PreserveUnknownFields,
		typeConverter: sync.OnceValue(func() managedfields.TypeConverter { return customTypes(crd) }),
	}
	return nil
}

// customTypes falls back, as the real server does, on a converter that takes every list as atomic.
func customTypes(crd *extensionsv1.CustomResourceDefinition) managedfields.TypeConverter {
	deduced := managedfields.NewDeducedTypeConverter()
	models := map[string]*spec.Schema{}
	for _, version := range crd.Spec.Versions {
		document, err := builder.BuildOpenAPIV3(crd, version.Name, builder.Options{})
		if err != nil {
			return deduced
		}
		maps.Copy(models, document.Components.Schemas)
	}
	converter, err := managedfields.NewTypeConverter(models, crd.Spec.PreserveUnknownFields)
	if err != nil {
		return deduced
	}
	return converter
}

// decode prunes and defaults a copy of a manifest, and names the fields that it pruned.
func (c *customSchema) decode(manifest *unstructured.Unstructured) (runtime.Object, []string, error) {
	object := manifest.DeepCopy()
	metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, nil, err
	}
	if !c.keepsUnknown {
		unknown = append(unknown, pruning.PruneWithOptions(object.Object, c.structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
		defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, c.structure)
	}
	invalid, embedded := objectmeta.CoerceWithOptions(nil, object.Object, c.structure, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if invalid != nil {
		return nil, nil, invalid
	}
	if err := objectmeta.SetObjectMeta(object.Object, metadata); err != nil {
		return nil, nil, err
	}
	c.applyDefaults(object)
	return object, append(unknown, embedded...), nil
}

// asApplied is a manifest as server-side apply hands it to validation: defaulted, but with its nulls unpruned.
func (c *customSchema) asApplied(manifest *unstructured.Unstructured) runtime.Object {
	object := manifest.DeepCopy()
	c.applyDefaults(object)
	return object
}

// applyDefaults does nothing on a nil schema.
func (c *customSchema) applyDefaults(object *unstructured.Unstructured) {
	if c != nil {
		defaulting.Default(object.Object, c.structure)
	}
}
