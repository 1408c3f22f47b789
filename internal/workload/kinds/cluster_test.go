package kinds_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

// cluster is a workload.Cluster with room for some pods, each of which is ready at once.
type cluster struct {
	*testing.T
	existing []*unstructured.Unstructured
	nodes    []*corev1.Node
	room     int

	pods, peak, epoch int
	created           []string
	gaps              []cause.Gap
}

func parse(t *testing.T, documents ...string) (objects []*unstructured.Unstructured) {
	for _, document := range documents {
		objects = append(objects, &unstructured.Unstructured{})
		if err := yaml.Unmarshal([]byte(document), objects[len(objects)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return objects
}

// play runs the model of a manifest, after the objects that it had before, until it has long come to rest.
func (c *cluster) play(manifest string, before ...string) *workload.Workload {
	object := parse(c.T, manifest)[0]
	w := &workload.Workload{Cluster: c, Ref: cause.RefTo(object), Object: object}
	if c.existing, c.epoch = parse(c.T, before...), 1; len(before) > 0 {
		w.Before = c.existing[0]
	}
	c.pods = len(c.List(workload.PodKind))
	kinds.All.Of(object).Model(w)
	for range 50 {
		for _, set := range w.Sets {
			set.Controller.Sync()
		}
	}
	return w
}

func (c *cluster) List(kind schema.GroupKind) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(c.existing), func(object *unstructured.Unstructured) bool { return cause.RefTo(object).Kind != kind })
}

func (c *cluster) Controlled(owner cause.Ref, kind schema.GroupKind) []*unstructured.Unstructured {
	return slices.DeleteFunc(c.List(kind), func(object *unstructured.Unstructured) bool {
		return metav1.GetControllerOf(object).Name != owner.Name
	})
}

func (c *cluster) Create(_ *workload.Replicas, object runtime.Object, _ string) (*unstructured.Unstructured, []cause.Cause) {
	stored := &unstructured.Unstructured{}
	stored.SetName(object.(metav1.Object).GetName())
	c.created = append(c.created, stored.GetName())
	return stored, nil
}

func (c *cluster) Admit(*workload.Pod) []cause.Cause {
	if c.pods >= c.room {
		return []cause.Cause{{Rule: cause.QuotaExceeded}}
	}
	c.pods++
	c.peak = max(c.peak, c.pods)
	return nil
}

func (c *cluster) Remove(p *workload.Pod) {
	p.State, p.Revision.Pods = workload.Gone, slices.DeleteFunc(p.Revision.Pods, func(other *workload.Pod) bool { return other == p })
	c.pods--
	c.epoch++
}

func (c *cluster) Fail(err error) {
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) Get(schema.GroupKind, string) (*unstructured.Unstructured, bool) { return nil, true }

func (c *cluster) Enabled(string) bool                            { return false }
func (c *cluster) Discard(string, cause.Loss, ...string)          {}
func (c *cluster) Nodes() ([]*corev1.Node, bool)                  { return c.nodes, true }
func (c *cluster) Play(runtime.Object, string) *workload.Workload { return nil }
func (c *cluster) Delete(schema.GroupKind, string)                {}
func (c *cluster) Schedule(p *workload.Pod)                       { p.State = workload.Ready }
func (c *cluster) RetryEpoch() int                                { return c.epoch }
func (c *cluster) Requeue()                                       {}
func (c *cluster) AddGap(gap cause.Gap)                           { c.gaps = append(c.gaps, gap) }
func (c *cluster) Err() error                                     { return nil }
