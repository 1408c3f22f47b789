package differential

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/snapshot"
)

var keepIn = flag.String("keep", "", "a folder for the chart, the snapshot and the report of each deployment beside the operators that Berth gets wrong or cannot judge")

var (
	dumpedInside = slices.Concat(operating, moving, resources("limitranges.v1.", "serviceaccounts.v1.", "services.v1.", "secrets.v1.",
		"controllerrevisions.v1.apps", "resourceclaimtemplates.v1.resource.k8s.io", "roles.v1.rbac.authorization.k8s.io", "rolebindings.v1.rbac.authorization.k8s.io"))
	dumpedOutside = slices.Concat(clusterWide, resources("nodes.v1."))
)

// dump lists a scenario's part of the cluster, as kubectl would. It leaves out the CRDs and the webhooks.
func (c *cluster) dump(t *testing.T, namespace string) (items []any) {
	add := func(resource schema.GroupVersionResource, in, selector string) {
		found, err := c.Dynamic.Resource(resource).Namespace(in).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
		must(t, err)
		for _, item := range found.Items {
			items = append(items, item.Object)
		}
	}
	own, other := scenarioLabel+"="+namespace, namespace+otherSuffix
	add(resourceOf("v1", "Namespace"), "", "kubernetes.io/metadata.name in ("+namespace+","+other+")")
	add(resourceOf(kueueAPI, "WorkloadPriorityClass"), "", "")
	add(resourceOf("v1", "Pod"), "default", own)
	for _, resource := range dumpedOutside {
		add(resource, "", own)
	}
	for _, resource := range dumpedInside {
		add(resource, namespace, "")
	}
	for _, resource := range resources("pods.v1.", "jobs.v1.batch", "workloads.v1beta2.kueue.x-k8s.io", "localqueues.v1beta2.kueue.x-k8s.io", "resourceclaims.v1.resource.k8s.io") {
		add(resource, other, "")
	}
	return items
}

// load makes a snapshot of a dump and the cluster's CRDs.
func (c *cluster) load(t *testing.T, namespace string, dumped []any) *snapshot.Snapshot {
	objects := slices.Clone(c.crds)
	for _, item := range dumped {
		objects = append(objects, &unstructured.Unstructured{Object: runtime.DeepCopyJSON(item.(object))})
	}
	loaded, err := snapshot.New(namespace, objects...)
	must(t, err)
	return loaded
}

func (c *cluster) readCRDs(t *testing.T) {
	found, err := c.Dynamic.Resource(resourceOf("apiextensions.k8s.io/v1", "CustomResourceDefinition")).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, crd := range found.Items {
		c.crds = append(c.crds, &crd)
	}
	if *keepIn != "" {
		must(t, os.MkdirAll(*keepIn, 0o700))
		must(t, os.WriteFile(filepath.Join(*keepIn, "crds.json"), []byte(asJSON(found)), 0o600))
	}
}

func keep(t *testing.T, name string, d deployment, text string, dumps map[string][]any) {
	if *keepIn == "" {
		return
	}
	dir := filepath.Join(*keepIn, name)
	must(t, os.RemoveAll(dir))
	must(t, os.CopyFS(filepath.Join(dir, "chart"), os.DirFS(d.chart)))
	for file, items := range dumps {
		dumped, err := yaml.Marshal(object{"apiVersion": "v1", "kind": "List", "items": items})
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, file), dumped, 0o600))
	}
	must(t, os.WriteFile(filepath.Join(dir, "report.txt"), []byte(text), 0o600))
}
