package operator

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Understood holds, for the path of a map or of a list of maps, the fields that a plan takes into account.
type Understood map[string][]string

// covers names the first field at or below a path that is set and not understood.
func (u Understood) covers(path string, node any) error {
	fields, restricted := u[path]
	if !restricted {
		return nil
	}
	items, isList := node.([]any)
	if !isList {
		items = []any{node}
	}
	for _, item := range items {
		content, _ := item.(map[string]any)
		for _, field := range slices.Sorted(maps.Keys(content)) {
			if !slices.Contains(fields, field) && isSet(content[field]) {
				return errors.New(path + "." + field)
			}
			if err := u.covers(path+"."+field, content[field]); err != nil {
				return err
			}
		}
	}
	return nil
}

func isSet(node any) bool {
	switch node := node.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(node)), isSet)
	case []any:
		return len(node) > 0
	}
	return node != nil && node != "" && node != false && node != int64(0)
}

// RejectPrefix names the first label or annotation that holds a prefix.
func RejectPrefix(meta metav1.ObjectMeta, prefix string) error {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(meta.Labels)), slices.Sorted(maps.Keys(meta.Annotations))) {
		if strings.Contains(key, prefix) {
			return errors.New(key)
		}
	}
	return nil
}

// RejectPlacementBy is for templates that are rehearsed without the labels that differ from pod to pod.
func RejectPlacementBy(template *corev1.PodTemplateSpec, labelParts ...string) error {
	rules := fmt.Sprint(template.Spec.Affinity, template.Spec.TopologySpreadConstraints)
	if slices.ContainsFunc(labelParts, func(part string) bool { return strings.Contains(rules, part) }) {
		return errors.New("placement by the labels that it adds")
	}
	return nil
}
