package rehearse

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/snapshot"
)

const typical = `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": {
	"selector": {"matchLabels": {"a": "a"}}, "strategy": {}, "template": {"metadata": {"labels": {"a": "a"}}, "spec": {
		"securityContext": {}, "affinity": {}, "volumes": [{"name": "a", "emptyDir": {}}], "containers": [{
			"name": "a", "image": "a", "securityContext": {}, "env": [{"name": "a"}], "ports": [{"containerPort": 1}],
			"volumeMounts": [{"name": "a", "mountPath": "/a"}], "readinessProbe": {"httpGet": {"port": 1}}}]}}}}`

// Warm rehearses a Deployment and forgets it. A process's first rehearsal spends most of its time filling
// Kubernetes' tables of types, which can be done while a chart is still being rendered.
func Warm(ctx context.Context) {
	object := &unstructured.Unstructured{}
	if object.UnmarshalJSON([]byte(typical)) == nil {
		_, _, _ = NewWorld(snapshot.Empty()).Apply(ctx, Release{Name: "a", Namespace: "default", Objects: []Object{{Unstructured: object}}})
	}
}
