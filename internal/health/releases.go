package health

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/workload"
)

// PodsByRelease is Pods, by the release that each belongs to. It is not current while a chain of owners may be incomplete.
func (t *Tracker) PodsByRelease(cluster, namespace string) (_ map[string][]*corev1.Pod, current bool) {
	c := t.roster.cluster(cluster)
	pods, current := t.Pods(cluster, namespace)
	if c == nil || !current {
		return nil, false
	}
	listing, byRelease := c.owners.Listing(), map[string][]*corev1.Pod{}
	for _, pod := range pods {
		release := clustercache.ReleaseOf(c.owners.Chain(clustercache.Object{Object: pod, From: c.owners.Running(workload.PodKind)}))
		byRelease[release] = append(byRelease[release], pod)
	}
	return byRelease, !listing && !c.owners.Listing()
}
