package cohort

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-sh/berth/internal/grant"
)

// Kueue's limits on the resources of a ClusterQueue.
const (
	mostInGroup = 64
	mostInQueue = 256
)

type fields = map[string]any

// The specs state every default, so that a stored one can be compared with them.
func (c Cohort) object(kind, namespace, name string, spec fields) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: fields{"spec": spec}}
	object.SetGroupVersionKind(version.WithKind(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	object.SetLabels(map[string]string{Mark: c.ID})
	return object
}

// flavorName is that of the nth resource group. Kueue lets no two groups share a flavor.
func flavorName(n int) string {
	if n == 0 {
		return Name
	}
	return fmt.Sprintf("%s-%d", Name, n+1)
}

// A flavor names no nodes and adds no toleration, so pods go where they would without Kueue.
func (c Cohort) flavor(n int) *unstructured.Unstructured {
	return c.object("ResourceFlavor", "", flavorName(n), fields{})
}

func (c Cohort) root(d division) *unstructured.Unstructured {
	root := c.object("Cohort", "", Name, fields{"resourceGroups": resourceGroups(d.scarce, func(name corev1.ResourceName) fields {
		return fields{"nominalQuota": quantity(d.spare[name])}
	})})
	annotate(root, outsideAnnotation, d.outside.only(d.scarce))
	return root
}

// covered must begin with the scarce resources, so that those have the same flavor as in the Cohort.
func (c Cohort) clusterQueue(m Member, d division, covered []corev1.ResourceName) *unstructured.Unstructured {
	queue := c.object("ClusterQueue", "", m.queueName(), fields{
		"cohortName":        Name,
		"namespaceSelector": fields{"matchLabels": fields{corev1.LabelMetadataName: m.Namespace}},
		"queueingStrategy":  "BestEffortFIFO",
		"stopPolicy":        "None",
		"flavorFungibility": fields{"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"},
		"preemption":        fields{"reclaimWithinCohort": "Any", "withinClusterQueue": "Never", "borrowWithinCohort": fields{"policy": "Never"}},
		"resourceGroups":    resourceGroups(covered, func(name corev1.ResourceName) fields { return d.quotaOf(m, name) }),
	})
	queue.SetLabels(map[string]string{Mark: c.ID, grant.WorkspaceLabel: m.Workspace})
	annotate(queue, outsideAnnotation, d.outsideIn[m.Namespace].only(d.scarce))
	annotate(queue, guaranteedAnnotation, m.Guaranteed)
	return queue
}

// quotaOf gives more than any cluster has of what is not scarce, so that no pod waits or is preempted for it.
// Thousands of such quotas still add up within Kueue's 64 bits, in which it counts CPUs by thousandths.
func (d division) quotaOf(m Member, name corev1.ResourceName) fields {
	nominal, scarce := d.nominal[m.Namespace][name]
	switch {
	case name == corev1.ResourceCPU:
		return fields{"nominalQuota": "1G"}
	case !scarce:
		return fields{"nominalQuota": "1P"}
	case m.Ceiling[name] == Unlimited:
		return fields{"nominalQuota": quantity(nominal)}
	}
	return fields{"nominalQuota": quantity(nominal), "borrowingLimit": quantity(max(0, m.Ceiling[name]-nominal))}
}

func (c Cohort) localQueue(m Member) *unstructured.Unstructured {
	queue := c.object("LocalQueue", m.Namespace, localQueueName, fields{"clusterQueue": m.queueName(), "stopPolicy": "None"})
	queue.SetLabels(map[string]string{Mark: c.ID, grant.WorkspaceLabel: m.Workspace})
	return queue
}

func resourceGroups(names []corev1.ResourceName, quotaOf func(corev1.ResourceName) fields) (groups []any) {
	for group := range slices.Chunk(names, mostInGroup) {
		var covered, quotas []any
		for _, name := range group {
			quota := fields{"name": string(name)}
			maps.Copy(quota, quotaOf(name))
			covered, quotas = append(covered, string(name)), append(quotas, quota)
		}
		groups = append(groups, fields{"coveredResources": covered, "flavors": []any{fields{"name": flavorName(len(groups)), "resources": quotas}}})
	}
	return groups
}

func quantity(count int64) string { return resource.NewQuantity(count, resource.DecimalSI).String() }

func annotate(object *unstructured.Unstructured, key string, counts Counts) {
	amounts := map[corev1.ResourceName]string{}
	for name, count := range counts {
		amounts[name] = quantity(count)
	}
	if text, _ := json.Marshal(amounts); len(amounts) > 0 { // Strings always have a JSON form.
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: string(text)}))
	}
}

// dig follows a path of keys through maps, and through every item of the lists on the way.
func dig(value any, path ...string) (found []fields) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, dig(item, path...)...)
		}
	case fields:
		if len(path) == 0 {
			return []fields{value}
		}
		return dig(value[path[0]], path[1:]...)
	}
	return found
}

// amountsAt reads a field of each entry of a list of resources. It takes nil for no object.
func amountsAt(object *unstructured.Unstructured, field string, path ...string) Counts {
	amounts := Counts{}
	if object == nil {
		return amounts
	}
	for _, entry := range dig(object.Object, path...) {
		if amount, err := resource.ParseQuantity(fmt.Sprint(entry[field])); err == nil {
			amounts[corev1.ResourceName(fmt.Sprint(entry["name"]))] += amount.Value()
		}
	}
	return amounts
}
