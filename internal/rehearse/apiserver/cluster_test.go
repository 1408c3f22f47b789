package apiserver_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/snapshot"
)

// TestAgainstCluster holds every expectation against a real API server too. The sandbox is
// private, because scenarios create default classes and policies.
func TestAgainstCluster(t *testing.T) {
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	c := connect(t, sandboxtest.Private(t, sandbox.Options{NoNodes: true}).Cluster)

	t.Run("default APIs", func(t *testing.T) {
		_, lists, err := c.Client.Discovery().ServerGroupsAndResources()
		must(t, err)
		var served []string
		for _, list := range lists {
			for _, resource := range list.APIResources {
				if !strings.Contains(resource.Name, "/") {
					served = append(served, list.GroupVersion, list.GroupVersion+"/"+resource.Kind)
				}
			}
		}
		slices.Sort(served)
		if diff := cmp.Diff(slices.Compact(served), apiserver.DefaultAPIs(apiserver.NewestVersion)); diff != "" {
			t.Errorf("(-cluster +Berth):\n%s", diff)
		}
	})

	t.Run("mutations", c.mutate)

	all := scenarios(t)
	byKind, err := examples()
	must(t, err)
	for kind := range byKind {
		if kind != "Widget" {
			valid := json.RawMessage(fmt.Sprintf(`{"kind": %q}`, kind))
			relabelled := json.RawMessage(fmt.Sprintf(`{"kind": %q, "metadata": {"labels": {"a": "b"}}}`, kind))
			mislabelled := json.RawMessage(fmt.Sprintf(`{"kind": %q, "metadata": {"labels": {"a": "b c"}}}`, kind))
			all["kinds/"+kind] = []step{{Apply: mislabelled, Want: []string{"api/invalid"}}, {Apply: valid}, {Apply: relabelled}, {Patch: valid}}
		}
	}
	for name, steps := range all {
		t.Run(name, func(t *testing.T) { c.play(t, steps) })
	}
}

// cluster is a sandbox as Helm's client sees it.
type cluster struct {
	*sandboxtest.Cluster
	mapper *restmapper.DeferredDiscoveryRESTMapper
	helm   *kube.Client
}

func connect(t *testing.T, sandbox *sandboxtest.Cluster) *cluster {
	file, err := clientcmd.LoadFromFile(sandbox.Kubeconfig())
	must(t, err)
	cached := memory.NewMemCacheClient(sandbox.Client.Discovery())
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(cached)
	flags := genericclioptions.NewTestConfigFlags().WithClientConfig(clientcmd.NewDefaultClientConfig(*file, nil)).WithDiscoveryClient(cached).WithRESTMapper(mapper)
	return &cluster{Cluster: sandbox, mapper: mapper, helm: kube.New(flags)}
}

// play sends each step to the cluster and to two servers: one that has seen all the
// steps before it, and one that starts from what the cluster made of them.
func (c *cluster) play(t *testing.T, steps []step) {
	namespace := c.Namespace(t)
	c.helm.Namespace = namespace
	sent := map[string]*unstructured.Unstructured{}
	carried := serve(c.snapshot(t, namespace, sent), namespace)
	for i, s := range steps {
		_, changes := s.verb()
		object := example(t, namespace, string(changes))
		id := object.GetKind() + "/" + object.GetName()
		for _, server := range []*apiserver.Server{carried, serve(c.snapshot(t, namespace, sent), namespace)} {
			if !t.Failed() {
				expect(t, s.rehearse(server, sent[id], object).Causes, s.Want, s.Mentions...)
			}
			if unchecked := server.Gaps(); len(unchecked) > 0 {
				t.Errorf("unchecked on a complete snapshot: %v", unchecked)
			}
		}
		err := c.send(t, s, sent[id], object)
		if (err != nil) != s.wantsRefusal() || t.Failed() {
			t.Fatalf("step %d wants %v, and the cluster answered: %v", i+1, s.Want, err)
		}
		if err == nil {
			sent[id] = object
		}
		// A policy that the rehearsal itself has just bound may not be in force yet, and only warns.
		if strings.HasSuffix(object.GetKind(), "PolicyBinding") {
			carried = serve(c.snapshot(t, namespace, sent), namespace)
		}
	}
}

func (c *cluster) send(t *testing.T, s step, previous, object *unstructured.Unstructured) error {
	kube.ManagedFieldsManager = s.manager()
	verb, _ := s.verb()
	// Definitions, policies and quotas take a moment to come into force.
	var targets kube.ResourceList
	var err error
	_ = wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 20*time.Second, true, func(context.Context) (bool, error) {
		if targets, err = c.helm.Build(asReader(t, object), false); err != nil {
			c.mapper.Reset()
		} else if verb == "apply" {
			_, err = c.helm.Create(targets, kube.ClientCreateOptionServerSideApply(true, s.Force), kube.ClientCreateOptionDryRun(true))
		} else {
			return true, nil
		}
		return (err != nil) == s.wantsRefusal() && !strings.Contains(fmt.Sprint(err), "status unknown"), nil
	})
	if err != nil {
		return err
	}
	targets, err = c.helm.Build(asReader(t, object), false)
	must(t, err)
	if previous == nil && !targets[0].Namespaced() {
		t.Cleanup(func() { c.helm.Delete(targets, metav1.DeletePropagationBackground) })
	}
	if verb == "apply" || verb == "create" {
		_, err = c.helm.Create(targets, kube.ClientCreateOptionServerSideApply(verb == "apply", s.Force))
		return err
	}
	originals, err := c.helm.Build(asReader(t, previous), false)
	must(t, err)
	_, err = c.helm.Update(originals, targets, kube.ClientUpdateOptionServerSideApply(false, false), kube.ClientUpdateOptionForceReplace(verb == "replace"))
	return err
}

func asReader(t *testing.T, object *unstructured.Unstructured) io.Reader {
	text, err := object.MarshalJSON()
	must(t, err)
	return bytes.NewReader(text)
}

// snapshot reads back what was sent, with the namespace and the range of Service addresses.
func (c *cluster) snapshot(t *testing.T, namespace string, sent map[string]*unstructured.Unstructured) *snapshot.Snapshot {
	objects := []*unstructured.Unstructured{
		c.get(t, schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, "", namespace),
		c.get(t, schema.GroupVersionKind{Group: "networking.k8s.io", Version: "v1", Kind: "ServiceCIDR"}, "", "kubernetes"),
	}
	for _, object := range sent {
		live := c.get(t, object.GroupVersionKind(), namespace, object.GetName())
		if live.GetKind() == "ResourceQuota" {
			// Its use may lag, and leaving it out has the server add it up.
			delete(live.Object, "status")
		}
		objects = append(objects, live)
	}
	snap, err := snapshot.New(namespace, objects...)
	must(t, err)
	return snap
}

func (c *cluster) get(t *testing.T, kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	must(t, err)
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	object, err := c.Dynamic.Resource(mapping.Resource).Namespace(namespace).Get(t.Context(), name, metav1.GetOptions{})
	must(t, err)
	return object
}
