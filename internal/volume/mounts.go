package volume

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/workload/batch"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Workload is an object with the claims that its pods mount. It can be of any kind that holds pod specs.
type Workload struct {
	*unstructured.Unstructured
	// named are the claims in the pods' volumes, and claims those of them that a container mounts.
	named, claims sets.Set[string]
	// mounted holds the names of the volumes that containers mount.
	mounted sets.Set[string]
}

// WorkloadOf finds the pod specs anywhere in an object's spec.
func WorkloadOf(object *unstructured.Unstructured) Workload {
	w := Workload{Unstructured: object, named: sets.New[string](), claims: sets.New[string](), mounted: sets.New[string]()}
	w.findPods(object.Object["spec"])
	return w
}

func (w Workload) findPods(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			w.findPods(item)
		}
	case map[string]any:
		if len(items(node, "containers")) > 0 {
			w.addPod(node)
			return
		}
		for _, child := range node {
			w.findPods(child)
		}
	}
}

func (w Workload) addPod(spec map[string]any) {
	mounted := sets.New[string]()
	for _, container := range slices.Concat(items(spec, "initContainers"), items(spec, "containers")) {
		for _, mount := range slices.Concat(items(container, "volumeMounts"), items(container, "volumeDevices")) {
			mounted.Insert(text(mount, "name"))
		}
	}
	for _, source := range items(spec, "volumes") {
		if claim := text(source, "persistentVolumeClaim", "claimName"); claim != "" {
			w.named.Insert(claim)
			if mounted.Has(text(source, "name")) {
				w.claims.Insert(claim)
			}
		}
	}
	w.mounted.Insert(mounted.UnsortedList()...)
}

// Mounts reports whether a container sees the claim's data. For a StatefulSet that holds at any number of replicas.
func (w Workload) Mounts(claim string) bool {
	template, _, made := w.template(claim)
	return w.claims.Has(claim) || made && w.mounted.Has(template)
}

// Needs reports whether one of the workload's present replicas cannot start without the claim.
func (w Workload) Needs(claim string) bool {
	_, ordinal, made := w.template(claim)
	first := w.number(0, "spec", "ordinals", "start")
	return w.named.Has(claim) || made && ordinal >= first && ordinal < first+w.number(1, "spec", "replicas")
}

// Finished is true of a pod or a Job that has run to its end.
func (w Workload) Finished() bool {
	phase := text(w.Object, "status", "phase")
	return phase == "Succeeded" || phase == "Failed" || slices.ContainsFunc(items(w.Object, "status", "conditions"), func(condition map[string]any) bool {
		return Is(w.Unstructured, batch.Job.GroupKind()) && condition["status"] == "True" && (condition["type"] == "Complete" || condition["type"] == "Failed")
	})
}

// Makes reports whether the claim has the name that one of a StatefulSet's templates gives.
func (w Workload) Makes(claim string) bool {
	_, _, made := w.template(claim)
	return made
}

// Deletes reports whether a StatefulSet's retention policy is Delete for "whenScaled" or "whenDeleted".
func (w Workload) Deletes(when string) bool {
	return text(w.Object, "spec", "persistentVolumeClaimRetentionPolicy", when) == "Delete"
}

func (w Workload) template(claim string) (name string, ordinal int64, made bool) {
	if !Is(w.Unstructured, StatefulSet) {
		return "", 0, false
	}
	for _, template := range items(w.Object, "spec", "volumeClaimTemplates") {
		name := text(template, "metadata", "name")
		suffix, found := strings.CutPrefix(claim, name+"-"+w.GetName()+"-")
		if ordinal, err := strconv.ParseUint(suffix, 10, 31); found && err == nil {
			return name, int64(ordinal), true
		}
	}
	return "", 0, false
}

func (w Workload) number(otherwise int64, path ...string) int64 {
	if number, found, _ := unstructured.NestedNumberAsFloat64(w.Object, path...); found {
		return int64(number)
	}
	return otherwise
}
