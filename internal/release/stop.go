package release

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/workload"
)

// deviceClaim counts against the quota for as long as it exists, and holds no data.
var deviceClaim = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}

// stoppedManifest switches a manifest's workloads and autoscalers off. It leaves out what holds accelerators and has
// no switch, and objects that do not exist, which may be the very ones that the cluster refused.
func (a *attempt) stoppedManifest(manifest string) (string, error) {
	objects, err := a.helm.KubeClient.Build(strings.NewReader(manifest), false)
	if err != nil {
		return "", err
	}
	found, err := a.takeCensus()
	if err != nil {
		return "", err
	}
	for _, o := range found.occupants {
		if o.stoppable {
			a.doomed.Insert(o.UID)
		}
	}
	var stopped strings.Builder
	for _, info := range objects {
		live, err := liveObject(info)
		if err != nil {
			return "", err
		}
		if live == nil {
			continue
		}
		object := objectOf(info)
		settings := a.stopSettings(object)
		if a.spent(live) {
			settings = nil
		}
		switches := a.takes(info, settings)
		if a.mustGo(live, switches, found) {
			continue
		}
		if switches && !found.deactivated.Has(live.GetUID()) {
			err = apply(object, settings)
		}
		document, marshalErr := yaml.Marshal(object.Object)
		if err := errors.Join(err, marshalErr); err != nil {
			return "", err
		}
		stopped.WriteString("---\n" + string(document))
	}
	return stopped.String(), nil
}

func (a *attempt) mustGo(live *unstructured.Unstructured, switches bool, found *census) bool {
	switch live.GroupVersionKind().GroupKind() {
	case workload.PodKind:
		return true
	case deviceClaim:
		return !found.needsClaim(live.GetName())
	}
	kind := a.kinds.Of(live)
	return kind != nil && kind.IgnoresStop != nil && (!switches || kind.IgnoresStop(live))
}

func (a *attempt) spent(live *unstructured.Unstructured) bool {
	kind := a.kinds.Of(live)
	return kind != nil && kind.Spent != nil && kind.Spent(live)
}

func (a *attempt) stopSettings(object *unstructured.Unstructured) []workload.Setting {
	if kind := a.kinds.Of(object); kind != nil {
		return kind.Stop
	}
	return autoscalerStop(object)
}

// takes is false where the cluster would drop a setting, as it does for an operator's version that lacks the field.
func (a *attempt) takes(info *resource.Info, settings []workload.Setting) bool {
	if kind := a.kinds.Get(kindOf(info)); len(settings) == 0 || kind == nil || !kind.Custom() {
		return true
	}
	changes := &unstructured.Unstructured{Object: map[string]any{}}
	err := apply(changes, settings)
	patch, marshalErr := json.Marshal(changes.Object)
	patched, patchErr := resource.NewHelper(info.Client, info.Mapping).DryRun(true).Patch(info.Namespace, info.Name, types.MergePatchType, patch, nil)
	// Applying the manifest tells more of a failure.
	return errors.Join(err, marshalErr, patchErr) != nil || holds(patched.(*unstructured.Unstructured), settings)
}

func apply(object *unstructured.Unstructured, settings []workload.Setting) (err error) {
	for _, setting := range settings {
		if setting.Value == nil {
			unstructured.RemoveNestedField(object.Object, setting.Fields()...)
		} else {
			err = errors.Join(err, set(object, setting.Value, setting.Fields()...))
		}
	}
	return err
}

// holds reports whether an object has every value that the settings give.
func holds(object *unstructured.Unstructured, settings []workload.Setting) bool {
	return !slices.ContainsFunc(settings, func(setting workload.Setting) bool {
		value, _, _ := unstructured.NestedFieldNoCopy(object.Object, setting.Fields()...)
		return setting.Value != nil && !reflect.DeepEqual(value, setting.Value)
	})
}

// set also copes with the null that a template leaves for an empty map.
func set(object *unstructured.Unstructured, value any, path ...string) error {
	parent := path[:len(path)-1]
	if found, _, _ := unstructured.NestedFieldNoCopy(object.Object, parent...); found == nil {
		unstructured.RemoveNestedField(object.Object, parent...)
	}
	return unstructured.SetNestedField(object.Object, value, path...)
}

// scalesDown picks what Helm waits for in a stop. A suspended Job never counts as ready, nor may an operator's resource.
func (a *attempt) scalesDown(info *resource.Info) bool {
	kind := a.kinds.Get(kindOf(info))
	return kind != nil && len(kind.Stop) > 0 && !kind.RunsOnce && !kind.Deferred && !kind.Custom()
}

func objectOf(info *resource.Info) *unstructured.Unstructured {
	return info.Object.(*unstructured.Unstructured)
}

func kindOf(info *resource.Info) schema.GroupKind { return info.Mapping.GroupVersionKind.GroupKind() }
