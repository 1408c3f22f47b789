package kueue

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodSet is a number of like pods, with only the limits of their containers. For an accelerator, those are the requests.
type PodSet struct {
	Count    int64 `json:"count"`
	Template struct {
		Spec struct {
			Containers []struct {
				Resources struct {
					Limits corev1.ResourceList `json:"limits"`
				} `json:"resources"`
			} `json:"containers"`
		} `json:"spec"`
	} `json:"template"`
}

// Admission is the quota that a Workload has been given.
type Admission struct {
	ClusterQueue string        `json:"clusterQueue"`
	PodSets      []PodSetQuota `json:"podSetAssignments"`
}

// PodSetQuota is that of one pod set. For the pods that have ended, it has only a name and a count.
type PodSetQuota struct {
	Name    string                         `json:"name"`
	Count   int64                          `json:"count"`
	Flavors map[corev1.ResourceName]string `json:"flavors"`
	Usage   corev1.ResourceList            `json:"resourceUsage"`
}

// Quota is what Kueue counts: a resource in a flavor.
type Quota struct {
	Flavor   string
	Resource corev1.ResourceName
}

// Limits adds up those of all its pods, in whole units.
func (w *Workload) Limits() map[corev1.ResourceName]int64 {
	sum := map[corev1.ResourceName]int64{}
	for _, set := range w.Spec.PodSets {
		for _, container := range set.Template.Spec.Containers {
			for name, amount := range container.Resources.Limits {
				sum[name] += amount.Value() * set.Count
			}
		}
	}
	return sum
}

// Holds is its quota in whole units, without that of the pods that have ended.
func (w *Workload) Holds() map[Quota]int64 {
	if w.Status.Admission == nil || w.ReservedAt().IsZero() {
		return nil
	}
	held := map[Quota]int64{}
	for _, set := range w.Status.Admission.PodSets {
		count := max(set.Count, 1)
		left := count
		for _, ended := range w.Status.Ended {
			if ended.Name == set.Name {
				left = max(0, left-ended.Count)
			}
		}
		for name, amount := range set.Usage {
			held[Quota{set.Flavors[name], name}] += amount.Value() * left / count
		}
	}
	return held
}

// ClusterQueue has only the nominal quotas of one.
type ClusterQueue struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Groups []struct {
			Flavors []struct {
				Name      string `json:"name"`
				Resources []struct {
					Name    corev1.ResourceName `json:"name"`
					Nominal resource.Quantity   `json:"nominalQuota"`
				} `json:"resources"`
			} `json:"flavors"`
		} `json:"resourceGroups"`
	} `json:"spec"`
}

// Guarantee is its nominal quota, in whole units.
func (q *ClusterQueue) Guarantee() map[Quota]int64 {
	nominal := map[Quota]int64{}
	for _, group := range q.Spec.Groups {
		for _, flavor := range group.Flavors {
			for _, quota := range flavor.Resources {
				nominal[Quota{flavor.Name, quota.Name}] = quota.Nominal.Value()
			}
		}
	}
	return nominal
}
