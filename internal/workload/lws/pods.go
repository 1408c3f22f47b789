package lws

import (
	"crypto/sha1" //nolint:gosec // The operator names its groups with this hash.
	"encoding/hex"
	"fmt"
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

func (c *controller) newRole(set workload.PodSet, template *corev1.PodTemplateSpec, worker int, steps workload.Controller) role {
	r := role{Replicas: c.w.Add(set, c.template(template, worker), labels.Set{revisionLabel: "new"})}
	r.Controller, r.Webhook, r.GroupOf = steps, c.webhook, c.groupOf
	r.Current.Owner = operator.Owner(c.w, statefulSetKind, c.Name)
	r.Current.PodsDiffer = operator.PodsDiffer(template) || len(c.Spec.Group.Claims) > 0 || c.w.Queue != ""
	for _, annotation := range []string{exclusiveSubgroups, exclusiveGroups} {
		if key := c.Annotations[annotation]; key != "" {
			r.Current.PodsDiffer, r.Remark = true, operator.KeptToDomain(c.w, key, annotationPath(annotation))
		}
	}
	return r
}

// template gives a pod that is valid by itself: one of the first group, with stand-ins for its claims.
func (c *controller) template(stated *corev1.PodTemplateSpec, worker int) *corev1.PodTemplateSpec {
	template := stated.DeepCopy()
	template.Labels = labels.Merge(template.Labels, c.labels(0, worker))
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, lwsPrefix+"size", strconv.Itoa(c.size()))
	for _, claim := range c.Spec.Group.Claims {
		setVolume(&template.Spec, claim.Name, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	}
	return template
}

func (s *leaderWorkerSet) podName(group, worker int) string {
	if worker == 0 {
		return fmt.Sprint(s.Name, "-", group)
	}
	return fmt.Sprint(s.Name, "-", group, "-", worker)
}

// labels are those that tell the pods apart.
func (s *leaderWorkerSet) labels(group, worker int) labels.Set {
	leader, ordinal := s.podName(group, 0), worker
	if worker == 0 {
		ordinal = group
	}
	set := labels.Set{
		groupIndexLabel: strconv.Itoa(group), workerIndexLabel: strconv.Itoa(worker), groupKeyLabel: key(s.Namespace, leader),
		appsv1.StatefulSetPodNameLabel: s.podName(group, worker), appsv1.PodIndexLabel: strconv.Itoa(ordinal),
	}
	if policy := s.Spec.Group.Subgroups; policy != nil && (worker > 0 || !policy.excludesLeader()) {
		subgroup := worker / policy.Size
		// A leader that does not fill up a subgroup joins the first as an extra.
		if s.size()%policy.Size != 0 && worker > 0 {
			subgroup = (worker - 1) / policy.Size
		}
		set[subgroupIndexLabel], set[subgroupKeyLabel] = strconv.Itoa(subgroup), key(leader, strconv.Itoa(subgroup))
	}
	return set
}

// key has to be the operator's own, since a group that is replaced may meet its earlier pods.
func key(scope, name string) string {
	sum := sha1.Sum([]byte(scope + "/" + name)) //nolint:gosec // It only makes a name.
	return hex.EncodeToString(sum[:])
}

// create returns nil if the pod cannot be made now.
func (c *controller) create(r role, g *group, worker int) (p *workload.Pod) {
	revision := r.revision(g.updated)
	if revision.MayCreate() {
		pod := revision.NewPod()
		pod.Name = c.podName(g.index, worker)
		pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, c.Name
		if maps.Copy(pod.Labels, c.labels(g.index, worker)); worker > 0 {
			pod.OwnerReferences = []metav1.OwnerReference{*operator.Owner(c.w, statefulSetKind, c.podName(g.index, 0))}
		}
		if !c.addClaims(r.Replicas, pod) {
			return nil
		}
		p = revision.Create(pod)
	}
	c.lacking[revision] = c.lacking[revision] || p == nil
	return p
}

// webhook adds the label by which the real one knows its pods. It would refuse a pod of a dry run that had it, for want of an ordinal.
func (c *controller) webhook(pod *corev1.Pod) {
	pod.Labels[nameLabel] = c.Name
	switch index, worker := indexesOf(pod); {
	case c.domains == nil:
	case worker == 0:
		c.domains.lead(pod, index)
	case c.byIndex[index] != nil:
		c.domains.Follow(pod, c.byIndex[index].leader)
	}
	if key := c.Annotations[exclusiveSubgroups]; key != "" && pod.Labels[subgroupKeyLabel] != "" {
		claim(operator.Exclusive{TopologyKey: key, GroupLabel: subgroupKeyLabel}, pod)
	}
}

// groupOf is the unit that Kueue admits.
func (c *controller) groupOf(pod *corev1.Pod) *workload.PodGroup {
	counts := map[*workload.Replicas]int{c.leaders.Replicas: 1}
	if c.size() > 1 {
		counts[c.workers.Replicas] += c.size() - 1
	}
	return &workload.PodGroup{Name: c.Name + "-" + pod.Labels[groupIndexLabel] + "-" + pod.Labels[revisionLabel], Counts: counts}
}
