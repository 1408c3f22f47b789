// Package grant holds tenants to what an admin has granted them.
//
// A binding's grants are written on its namespace, which tenants can read and cannot change. Each rule exists twice,
// side by side: in CEL, for the admission policy that enforces it, and in Go, for checks that must name every field
// at fault. The tests hold the two against each other on a real API server.
package grant

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/snapshot"
)

const (
	// WorkspaceLabel holds a workspace's name, on its namespaces and on the objects that Berth keeps there.
	WorkspaceLabel = snapshot.WorkspaceLabel
	// Any, in a list of grants, stands for everything.
	Any = "*"

	prefix        = "grants.berth.sh/"
	enforcedLabel = prefix + "enforced"
	isolatedLabel = prefix + "isolated"
)

// Terms are a binding's grants, as its namespace shows them.
type Terms struct {
	Workspace string
	Isolated  bool
	NodeName  bool
	// InCohort and Queued are CohortLabel and QueuedLabel. They follow the namespace's queue, and Write leaves them alone.
	InCohort, Queued bool
	// Accelerators are the resources that the quota has a say on, or that have no limit. A DeviceClass goes by
	// ClassResource. An entry such as nvidia.com/ opens that vendor's shares of a card.
	Accelerators []string
	// Kinds are written as resource.group, and Taints as key or key=value.
	Kinds, PriorityClasses, Taints, ExternalIPs []string
	// SharedHosts may be used although another namespace holds them.
	SharedHosts []string
	// AllowedBlocks are the addresses that get past the isolation.
	AllowedBlocks []string
}

func (t *Terms) lists() map[string]*[]string {
	return map[string]*[]string{
		"accelerators": &t.Accelerators, "kinds": &t.Kinds, "priority-classes": &t.PriorityClasses,
		"taints": &t.Taints, "external-ips": &t.ExternalIPs, "shared-hosts": &t.SharedHosts, "allowed-blocks": &t.AllowedBlocks,
	}
}

// Of reads the terms of a namespace, and reports whether it has any.
func Of(namespace metav1.Object) (t Terms, governed bool) {
	labels, annotations := namespace.GetLabels(), namespace.GetAnnotations()
	if labels[enforcedLabel] != "true" {
		return t, false
	}
	t = Terms{Workspace: labels[WorkspaceLabel], Isolated: labels[isolatedLabel] == "true", NodeName: annotations[prefix+"node-name"] == "true"}
	t.InCohort, t.Queued = labels[CohortLabel] == "true", labels[QueuedLabel] == "true"
	for name, list := range t.lists() {
		*list = split(annotations[prefix+name])
	}
	return t, true
}

// Write puts the terms on a namespace, in place of any that it had.
func (t Terms) Write(namespace *metav1.ObjectMeta) {
	put(&namespace.Labels, WorkspaceLabel, t.Workspace)
	put(&namespace.Labels, enforcedLabel, "true")
	put(&namespace.Labels, isolatedLabel, trueIf(t.Isolated))
	put(&namespace.Annotations, prefix+"node-name", trueIf(t.NodeName))
	for name, list := range t.lists() {
		put(&namespace.Annotations, prefix+name, join(*list))
	}
}

// Erase takes off a namespace all that this package has written there.
func Erase(namespace *metav1.ObjectMeta) {
	for _, marks := range []map[string]string{namespace.Labels, namespace.Annotations} {
		for key := range marks {
			if key == WorkspaceLabel || strings.HasPrefix(key, prefix) {
				delete(marks, key)
			}
		}
	}
}

func put(marks *map[string]string, key, value string) {
	if value == "" {
		delete(*marks, key)
		return
	}
	if *marks == nil {
		*marks = map[string]string{}
	}
	(*marks)[key] = value
}

func trueIf(condition bool) string {
	if condition {
		return "true"
	}
	return ""
}

func join(list []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(list))), ",")
}

func split(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// listOn is split in CEL, for one annotation of the namespace that a variable holds.
func listOn(namespace, name string) string {
	return fmt.Sprintf(`%s.metadata.?annotations[?'%s'].orValue('').split(',').filter(entry, entry != '')`, namespace, prefix+name)
}

func granted(name string) string { return listOn("namespaceObject", name) }

func allows(grants []string, entries ...string) bool {
	return slices.ContainsFunc(grants, func(grant string) bool { return grant == Any || slices.Contains(entries, grant) })
}
