package kubelet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// need is a Secret or a ConfigMap, or one key of it, without which a pod does not start.
type need struct {
	kind            schema.GroupKind
	name, key       string
	container, path string
	// pull says that it only holds a registry's credentials, which a public image does not need.
	pull bool
	// afterInit says that it is in the environment of a container that follows an init container.
	afterInit bool
}

type needs []need

func (n *needs) add(base need, kind schema.GroupKind, name, path string, optional *bool, keys ...string) {
	if optional != nil && *optional {
		return
	}
	base.kind, base.name, base.path = kind, name, base.path+path
	*n = append(*n, base)
	for _, base.key = range keys {
		*n = append(*n, base)
	}
}

func needsOf(spec *corev1.PodSpec) (all needs) {
	mounted := map[string]bool{}
	for path, c := range snapshot.Containers(spec) {
		all.addEnvironment(need{container: c.Name, path: path, afterInit: len(spec.InitContainers) > 0 && c.Name != spec.InitContainers[0].Name}, c)
		for _, mount := range c.VolumeMounts {
			mounted[mount.Name] = true
		}
	}
	for i, volume := range spec.Volumes {
		// The kubelet ignores a volume that no container mounts.
		if mounted[volume.Name] {
			all.addVolume(need{path: fmt.Sprintf("spec.volumes[%d]", i)}, volume)
		}
	}
	for i, ref := range spec.ImagePullSecrets {
		if ref.Name != "" {
			all.add(need{pull: true}, snapshot.Secret, ref.Name, fmt.Sprintf("spec.imagePullSecrets[%d].name", i), nil)
		}
	}
	return all
}

func (n *needs) addEnvironment(base need, c *corev1.Container) {
	for i, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			n.add(base, snapshot.Secret, ref.Name, fmt.Sprintf(".env[%d].valueFrom.secretKeyRef", i), ref.Optional, ref.Key)
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			n.add(base, snapshot.ConfigMap, ref.Name, fmt.Sprintf(".env[%d].valueFrom.configMapKeyRef", i), ref.Optional, ref.Key)
		}
	}
	for i, from := range c.EnvFrom {
		if ref := from.SecretRef; ref != nil {
			n.add(base, snapshot.Secret, ref.Name, fmt.Sprintf(".envFrom[%d].secretRef.name", i), ref.Optional)
		}
		if ref := from.ConfigMapRef; ref != nil {
			n.add(base, snapshot.ConfigMap, ref.Name, fmt.Sprintf(".envFrom[%d].configMapRef.name", i), ref.Optional)
		}
	}
}

func (n *needs) addVolume(base need, volume corev1.Volume) {
	switch {
	case volume.Secret != nil:
		n.add(base, snapshot.Secret, volume.Secret.SecretName, ".secret", volume.Secret.Optional, keysOf(volume.Secret.Items)...)
	case volume.ConfigMap != nil:
		n.add(base, snapshot.ConfigMap, volume.ConfigMap.Name, ".configMap", volume.ConfigMap.Optional, keysOf(volume.ConfigMap.Items)...)
	case volume.Projected != nil:
		for i, source := range volume.Projected.Sources {
			if ref := source.Secret; ref != nil {
				n.add(base, snapshot.Secret, ref.Name, fmt.Sprintf(".projected.sources[%d].secret", i), ref.Optional, keysOf(ref.Items)...)
			}
			if ref := source.ConfigMap; ref != nil {
				n.add(base, snapshot.ConfigMap, ref.Name, fmt.Sprintf(".projected.sources[%d].configMap", i), ref.Optional, keysOf(ref.Items)...)
			}
		}
	}
}

func keysOf(items []corev1.KeyToPath) []string {
	var keys []string
	for _, item := range items {
		keys = append(keys, item.Key)
	}
	return keys
}

// missing gives one finding for each absent object or key, however often the pod names it.
func (k Kubelet) missing(workload report.Object, namespace string, spec *corev1.PodSpec) []report.Finding {
	var findings []report.Finding
	for _, n := range needsOf(spec) {
		f := k.judge(workload, namespace, n)
		if f == nil {
			continue
		}
		if i := slices.IndexFunc(findings, func(other report.Finding) bool { return other.Message == f.Message }); i >= 0 {
			findings[i].Fields = append(findings[i].Fields, n.path)
		} else {
			findings = append(findings, *f)
		}
	}
	return findings
}

func (k Kubelet) judge(workload report.Object, namespace string, n need) *report.Finding {
	object, named := k.API.Get(n.kind, namespace, n.name), n.kind.Kind+" "+n.name
	f := &report.Finding{Severity: report.Error, Container: n.container, Fields: []string{n.path}}
	switch {
	case k.Refused != nil && k.Refused(n.kind, namespace, n.name), object == nil && n.key != "":
		return nil
	case object == nil && !k.API.Knows(n.kind, namespace):
		gap := k.Snapshot.Gap(n.kind)
		k.API.Skip(shim.Gap(gap.What, gap.Why))
		return nil
	case object == nil:
		f.Code, f.Message = "start/missing-object", fmt.Sprintf("%s needs %s, which does not exist", workload, named)
		f.Help = fmt.Sprintf("create the %s in namespace %s first, or name one that exists", n.kind.Kind, namespace)
	case n.key == "" || slices.Contains(dataKeys(object), n.key) || filledLater(object):
		return nil
	default:
		f.Code, f.Message = "start/missing-key", fmt.Sprintf("%s needs key %s of %s, which has no such key", workload, n.key, named)
		f.Notes, f.Help = []string{"its keys: " + strings.Join(dataKeys(object), ", ")}, "add the key, or name one that it has"
	}
	if n.pull {
		f.Severity, f.Notes = report.Warning, append(f.Notes, "images are pulled without it, which works only if they need no credentials")
	} else if k.Maker != nil {
		if maker, likely := k.Maker(Absence{workload, n.kind.Kind, n.name, n.afterInit}); likely {
			f.Severity, f.Notes, f.Help = report.Note, append(f.Notes, "the chart lets "+maker+" write it, and the pods wait until then"), ""
		} else if maker != "" {
			f.Severity, f.Notes = report.Warning, append(f.Notes, maker+" may provide it; the pods wait until then")
		}
	}
	return f
}

func dataKeys(object *unstructured.Unstructured) []string {
	var keys []string
	for _, field := range []string{"data", "binaryData"} {
		data, _ := object.Object[field].(map[string]any)
		keys = slices.AppendSeq(keys, maps.Keys(data))
	}
	slices.Sort(keys)
	return keys
}

// filledLater is true of a Secret that Kubernetes itself fills with an account's token.
func filledLater(object *unstructured.Unstructured) bool {
	return object.Object["type"] == string(corev1.SecretTypeServiceAccountToken)
}
