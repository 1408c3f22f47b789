package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"
)

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// defineKinds installs an operator's CRDs, each in its stored version alone, so that nothing needs converting.
func (s *Sandbox) defineKinds(ctx context.Context, o operator) error {
	crds, err := readManifests[apiextensionsv1.CustomResourceDefinition](o.file("crds.yaml"))
	if err != nil {
		return err
	}
	for _, crd := range crds {
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Storage })
		if o.name == Kueue {
			// Never called, but Kueue does not start until it has written its CA here.
			crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
				ConversionReviewVersions: []string{"v1"},
				ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: new(s.webhookURL(o, "/convert"))},
			}}
		}
		if err := s.put(ctx, crdResource, crd); err != nil {
			return err
		}
	}
	for _, crd := range crds {
		if err := s.await(ctx, crd.Name, func(context.Context) error { return s.serves(crd) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) serves(crd *apiextensionsv1.CustomResourceDefinition) error {
	version, err := apihelpers.GetCRDStorageVersion(crd)
	if err != nil {
		return err
	}
	served, err := s.client.Discovery().ServerResourcesForGroupVersion(crd.Spec.Group + "/" + version)
	if err == nil && !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == crd.Spec.Names.Plural }) {
		return errors.New("it is not served yet")
	}
	return err
}

// put creates or replaces an object that is in no namespace.
func (s *Sandbox) put(ctx context.Context, resource schema.GroupVersionResource, typed any) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return err
	}
	wanted, client := &unstructured.Unstructured{Object: content}, s.client.Dynamic.Resource(resource)
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := s.client.Metadata.Resource(resource).Get(ctx, wanted.GetName(), metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			_, err = client.Create(ctx, wanted, metav1.CreateOptions{})
		case err == nil:
			wanted.SetResourceVersion(current.ResourceVersion)
			_, err = client.Update(ctx, wanted, metav1.UpdateOptions{})
		}
		return err
	})
}

func readManifests[T any](path string) (all []*T, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
		var manifest *T
		if err := decoder.Decode(&manifest); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if manifest != nil {
			all = append(all, manifest)
		}
	}
}
