package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
)

// Name is a name that no other test uses.
func Name(prefix string) string { return prefix + "-" + rand.String(8) }

// Eventually calls check until it returns nil. After two minutes the test fails with its last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		t.Fatalf("gave up waiting: %v", last)
	}
}

// Namespace creates a namespace that is ready for pods, and deletes it when the test ends.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	name, namespaces := Name("test"), c.Client.CoreV1().Namespaces()
	_, err := namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() { _ = namespaces.Delete(context.Background(), name, metav1.DeleteOptions{}) })
	Eventually(t, func() error {
		_, err := c.Client.CoreV1().ServiceAccounts(name).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return name
}

// AddNode creates a node, such as sandbox.NewNode describes, and waits until pods can be placed on it.
func (c *PrivateCluster) AddNode(t testing.TB, node *corev1.Node) {
	t.Helper()
	nodes := c.Client.CoreV1().Nodes()
	_, err := nodes.Create(t.Context(), node, metav1.CreateOptions{})
	must(t, err)
	Eventually(t, func() error {
		current, err := nodes.Get(t.Context(), node.Name, metav1.GetOptions{})
		if err == nil && !c.NodeReady(current) {
			return errors.New("node " + node.Name + " is not ready")
		}
		return err
	})
}

// Apply applies YAML documents in order. Namespaced objects go into namespace.
func (c *Cluster) Apply(t testing.TB, namespace, manifests string) {
	t.Helper()
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.Client.Discovery()))
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var object unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		if len(object.Object) == 0 {
			continue
		}
		kind := object.GroupVersionKind()
		var mapping *meta.RESTMapping
		// A kind is served only a moment after its definition was applied.
		Eventually(t, func() (err error) {
			if mapping, err = mapper.RESTMapping(kind.GroupKind(), kind.Version); err != nil {
				mapper.Reset()
			}
			return err
		})
		var client dynamic.ResourceInterface = c.Dynamic.Resource(mapping.Resource)
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			client = c.Dynamic.Resource(mapping.Resource).Namespace(namespace)
		}
		_, err = client.Apply(t.Context(), object.GetName(), &object, metav1.ApplyOptions{FieldManager: "test", Force: true})
		must(t, err)
	}
}

// PushChart publishes a chart, from os.DirFS, fstest.MapFS or txtar.FS, and returns oci://HOST/PATH/NAME.
func (c *Cluster) PushChart(t testing.TB, path string, files fs.FS) string {
	t.Helper()
	reference, err := c.Push(path, files)
	must(t, err)
	return reference
}

// Define makes the cluster serve namespaced kinds, written as Kind.group, in version v1 and with any content.
func (c *Cluster) Define(t testing.TB, kinds ...string) {
	t.Helper()
	for _, name := range kinds {
		kind := schema.ParseGroupKind(name)
		resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion("v1"))
		c.Apply(t, "", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %s, annotations: {api-approved.kubernetes.io: "unapproved, for tests"}},
  spec: {group: %s, scope: Namespaced, names: {plural: %s, kind: %s},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			resource.GroupResource(), kind.Group, resource.Resource, kind.Kind))
		Eventually(t, func() error {
			_, err := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.Client.Discovery())).RESTMapping(kind)
			return err
		})
	}
}
