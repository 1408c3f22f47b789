package release

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/workload"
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
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || kindOf(info) == workload.PodKind {
			continue
		}
		object := info.Object.(*unstructured.Unstructured)
		if err := errors.Join(err, a.switchOff(object)); err != nil {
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

func (a *attempt) switchOff(object *unstructured.Unstructured) (err error) {
	if kind := a.kinds.Of(object); kind != nil {
		for _, setting := range kind.Stop {
			err = errors.Join(err, set(object, setting.Value, setting.Fields()...))
		}
	}
	return err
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
func (a *attempt) scalesDown(info *resource.Info) bool {
	kind := a.kinds.Get(kindOf(info))
	return kind != nil && len(kind.Stop) > 0 && !kind.RunsOnce && !kind.Deferred
}

func kindOf(info *resource.Info) schema.GroupKind { return info.Mapping.GroupVersionKind.GroupKind() }
