package release

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/yaml"
)

var (
	podKind         = schema.GroupKind{Kind: "Pod"}
	deploymentKind  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
)

// offSwitch is the field that leaves a workload with no pods.
type offSwitch struct {
	path  []string
	value any
}

var (
	noReplicas  = offSwitch{[]string{"spec", "replicas"}, int64(0)}
	suspended   = offSwitch{[]string{"spec", "suspend"}, true}
	offSwitches = map[schema.GroupKind]offSwitch{
		deploymentKind:                      noReplicas,
		{Group: "apps", Kind: "ReplicaSet"}: noReplicas,
		{Kind: "ReplicationController"}:     noReplicas,
		statefulSetKind:                     noReplicas,
		{Group: "batch", Kind: "Job"}:       suspended,
		{Group: "batch", Kind: "CronJob"}:   suspended,
		{Group: "apps", Kind: "DaemonSet"}:  {[]string{"spec", "template", "spec", "nodeSelector", "berth.sh/stopped"}, "true"},
	}
)

// stoppedManifest switches a manifest's workloads off. It leaves out bare pods, which have
// no switch, and objects that do not exist, which may be the very ones that the cluster refused.
func (a *attempt) stoppedManifest(manifest string) (string, error) {
	objects, err := a.helm.KubeClient.Build(strings.NewReader(manifest), false)
	if err != nil {
		return "", err
	}
	var stopped strings.Builder
	for _, info := range objects {
		_, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || kindOf(info) == podKind {
			continue
		}
		object := info.Object.(*unstructured.Unstructured)
		if err := errors.Join(err, switchOff(object)); err != nil {
			return "", err
		}
		document, err := yaml.Marshal(object.Object)
		if err != nil {
			return "", err
		}
		stopped.WriteString("---\n" + string(document))
	}
	return stopped.String(), nil
}

func switchOff(object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind().GroupKind()
	off, ok := offSwitches[kind]
	if !ok {
		return nil
	}
	if kind == statefulSetKind {
		// Under the other policy, scaling to zero deletes the data.
		if err := set(object, "Retain", "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"); err != nil {
			return err
		}
	}
	return set(object, off.value, off.path...)
}

// set also copes with the null that a template leaves for an empty map.
func set(object *unstructured.Unstructured, value any, path ...string) error {
	parent := path[:len(path)-1]
	if found, _, _ := unstructured.NestedFieldNoCopy(object.Object, parent...); found == nil {
		unstructured.RemoveNestedField(object.Object, parent...)
	}
	return unstructured.SetNestedField(object.Object, value, path...)
}

// scalesDown picks what a stop waits for. A suspended Job never counts as ready.
func scalesDown(info *resource.Info) bool { return kindOf(info).Group == "apps" }

func kindOf(info *resource.Info) schema.GroupKind { return info.Mapping.GroupVersionKind.GroupKind() }
