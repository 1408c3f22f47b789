package differential

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// placeholder stands for a case's namespace, which also makes cluster-wide names unique.
const placeholder = "NAMESPACE"

// sketch is an object in short: what it leaves out comes from outlines. Besides an object's own fields it has
//
//	name, hook, policy, weight   for the metadata
//	replicas, pod, container     for a workload, its pod's spec and its first container
//	cpu, image                   for that container's request and its tag
//	claim, claims                a claim that the pod mounts, and the spec of a StatefulSet's claim template
type sketch object

const (
	podOutline      = `{nodeSelector: {` + scenarioLabel + `: NAMESPACE}}`
	templateOutline = `template: {metadata: {labels: {app: NAME}}}`
	workloadOutline = `{apiVersion: apps/v1, spec: {selector: {matchLabels: {app: NAME}}, ` + templateOutline + `}}`
	claimOutline    = `{storageClassName: standard, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`
)

var outlines = map[string]string{
	"Deployment": workloadOutline, "StatefulSet": workloadOutline, "DaemonSet": workloadOutline, "ReplicaSet": workloadOutline,
	"Job":                              `{apiVersion: batch/v1, spec: {template: {metadata: {labels: {app: NAME}}, spec: {restartPolicy: Never}}}}`,
	"Pod":                              `{metadata: {labels: {app: NAME, ` + scenarioLabel + `: NAMESPACE}}}`,
	"Service":                          `{spec: {selector: {app: NAME}, ports: [{port: 80}]}}`,
	"PersistentVolumeClaim":            `{spec: ` + claimOutline + `}`,
	"PersistentVolume":                 `{spec: {storageClassName: NAMESPACE, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}`,
	"StorageClass":                     `{apiVersion: storage.k8s.io/v1, provisioner: kubernetes.io/no-provisioner}`,
	"PriorityClass":                    `{apiVersion: scheduling.k8s.io/v1, value: 10}`,
	"RuntimeClass":                     `{apiVersion: node.k8s.io/v1, handler: runc}`,
	"PodDisruptionBudget":              `{apiVersion: policy/v1}`,
	"ValidatingAdmissionPolicy":        `{apiVersion: admissionregistration.k8s.io/v1}`,
	"ValidatingAdmissionPolicyBinding": `{apiVersion: admissionregistration.k8s.io/v1, spec: {policyName: NAME, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAMESPACE}}}}}`,
}

func (s sketch) text(key, otherwise string) string {
	if s[key] == nil {
		return otherwise
	}
	return fmt.Sprint(s[key])
}

func (s sketch) kind() string { return s.text("kind", "Deployment") }
func (s sketch) name() string { return s.text("name", "web") }

func (s sketch) apiVersion() string {
	var outline struct{ APIVersion string }
	_ = yaml.Unmarshal([]byte(outlines[s.kind()]), &outline)
	return cmp.Or(outline.APIVersion, "v1")
}

func (s sketch) resource() schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(s.apiVersion(), s.kind()))
	return resource
}

func drawAll(t *testing.T, namespace string, sketches []sketch) (objects []object) {
	for _, s := range sketches {
		var drawn object
		must(t, yaml.Unmarshal([]byte(strings.NewReplacer(placeholder, namespace, "NAME", strings.ReplaceAll(s.name(), placeholder, namespace)).Replace(asJSON(s.draw(t)))), &drawn))
		objects = append(objects, drawn)
	}
	return objects
}

func (s sketch) draw(t *testing.T) object {
	annotations := object{"helm.sh/hook": s["hook"], "helm.sh/hook-delete-policy": s["policy"], "helm.sh/hook-weight": s["weight"]}
	layers := []any{outlines[s.kind()], object{"apiVersion": s.apiVersion(), "kind": s.kind(), "metadata": object{"name": s.name(), "annotations": annotations}}}
	switch s.kind() {
	case "Pod":
		layers = append(layers, object{"spec": s.pod(t)})
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job":
		layers = append(layers, object{"spec": object{"replicas": s["replicas"], "template": object{"spec": s.pod(t)}}})
	}
	if s["claims"] != nil {
		layers = append(layers, object{"spec": object{"volumeClaimTemplates": list(object{"metadata": object{"name": "data"}, "spec": merged(t, claimOutline, s["claims"])})}})
	}
	own := maps.Clone(s)
	for _, key := range strings.Fields("name hook policy weight replicas pod container cpu image claim claims") {
		delete(own, key)
	}
	return merged(t, append(layers, own)...)
}

func (s sketch) pod(t *testing.T) object {
	container, volumes := object{"name": "main", "image": "example.com/app:" + s.text("image", "1")}, object{}
	if s["cpu"] != nil {
		container["resources"] = object{"requests": object{"cpu": s["cpu"]}}
	}
	if s["claim"] != nil {
		volumes["volumes"] = list(object{"name": "data", "persistentVolumeClaim": object{"claimName": s["claim"]}})
	}
	return merged(t, podOutline, object{"containers": list(merged(t, container, s["container"]))}, volumes, s["pod"])
}

// merged lays maps or YAML texts over one another as JSON merge patches, in which null deletes.
func merged(t *testing.T, layers ...any) (result object) {
	text := []byte("{}")
	for _, layer := range layers {
		source, isText := layer.(string)
		if !isText {
			source = asJSON(layer)
		}
		patch, err := yaml.YAMLToJSON([]byte(source))
		if must(t, err); string(patch) != "null" {
			text, err = jsonpatch.MergePatch(text, patch)
			must(t, err)
		}
	}
	must(t, yaml.Unmarshal(text, &result))
	return result
}
