package differential

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// step is one step of a case in testdata. Its parts are played in this order.
type step struct {
	// Nodes belong in the first step. The default is two of 8 CPUs.
	Nodes []writtenNode
	// Given is applied by someone else, Edit is patched as kubectl does, and Orphan is deleted without what it controls.
	Given, Edit, Orphan []sketch
	// Quota is short for one more given ResourceQuota.
	Quota object
	// Deploy is the release's next revision.
	Deploy []sketch
	Flags  rehearse.Options
	// Fails is the stage in which the cluster refuses the revision, and Race says that chance decides.
	Fails string
	Race  bool
}

type writtenNode struct {
	Has    map[string]string
	Labels map[string]string
	Spec   corev1.NodeSpec
}

func writtenCases(t *testing.T) map[string][]step {
	files, err := filepath.Glob("testdata/*.yaml")
	must(t, err)
	cases := map[string][]step{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		// Strict decoding of the YAML itself would refuse a key that overrides a merged one.
		text, err = yaml.YAMLToJSON(text)
		must(t, err)
		must(t, yaml.UnmarshalStrict(text, &cases))
	}
	return cases
}

func (c *cluster) playWritten(t *testing.T, steps []step) {
	namespace := sandboxtest.Name("case")
	c.open(t, namespace, nodesOf(namespace, steps[0].Nodes))
	for i, s := range steps {
		if c.arrange(t, namespace, s); i > 0 {
			c.settle(t, namespace)
		}
		if s.Deploy == nil {
			continue
		}
		result := c.compare(t, deployment{namespace, writeChart(t, drawAll(t, namespace, s.Deploy)), s.Flags})
		asWritten := result.actual.runs && s.Fails == "" || slices.Contains(result.actual.stages, s.Fails)
		if s.Race && result.agreement != warns || !s.Race && (result.agreement != agrees || !asWritten) {
			t.Fatalf("step %d should %s: %s", i+1, outcome{runs: s.Fails == "", stages: []string{s.Fails}}, result)
		}
	}
}

func nodesOf(namespace string, written []writtenNode) (nodes []*corev1.Node) {
	if written == nil {
		written = make([]writtenNode, 2)
	}
	for i, w := range written {
		has := map[string]string{"cpu": "8", "memory": "32Gi"}
		maps.Copy(has, w.Has)
		node := sandbox.NewNode(fmt.Sprint(namespace, "-", i), has)
		maps.Copy(node.Labels, w.Labels)
		node.Labels[scenarioLabel], node.Spec = namespace, w.Spec
		nodes = append(nodes, node)
	}
	return nodes
}

func (c *cluster) arrange(t *testing.T, namespace string, s step) {
	if s.Quota != nil {
		s.Given = append(s.Given, sketch{"kind": "ResourceQuota", "spec": object{"hard": s.Quota}})
	}
	for _, o := range drawAll(t, namespace, s.Given) {
		metadata := o["metadata"].(object)
		elsewhere, _ := metadata["namespace"].(string)
		c.Apply(t, cmp.Or(elsewhere, namespace), asJSON(o))
		if o["kind"] == "ResourceQuota" {
			c.awaitQuota(t, namespace, metadata["name"].(string))
		}
	}
	for _, edit := range s.Edit {
		in, name := namespace, strings.ReplaceAll(edit.name(), placeholder, namespace)
		if edit.kind() == "Node" {
			in = ""
		}
		_, err := c.Dynamic.Resource(edit.resource()).Namespace(in).Patch(t.Context(), name, types.StrategicMergePatchType, []byte(asJSON(edit["patch"])), metav1.PatchOptions{FieldManager: "kubectl-edit"})
		must(t, err)
	}
	for _, owner := range s.Orphan {
		client := c.Dynamic.Resource(owner.resource()).Namespace(namespace)
		must(t, client.Delete(t.Context(), owner.name(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
		sandboxtest.Eventually(t, func() error {
			if _, err := client.Get(t.Context(), owner.name(), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
				return errors.Join(errors.New("the owner is still there"), err)
			}
			return nil
		})
	}
	if len(s.Given) > 0 {
		// Admission reads what was given from caches.
		c.pause(t, namespace)
	}
}
