package lws

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

func (s *leaderWorkerSet) servicePerGroup() bool {
	return s.Spec.Network.SubdomainPolicy == "UniquePerReplica"
}

// statefulSet is made for validation, quotas and policies. Its pods are the controller's.
func (c *controller) statefulSet(name string, replicas int, r role, template *corev1.PodTemplateSpec) operator.Object {
	own := labels.Set{nameLabel: c.Name}
	set := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Merge(c.Labels, own)},
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(replicas)), ServiceName: c.Name, Selector: metav1.SetAsLabelSelector(own), Template: *template,
			PodManagementPolicy: appsv1.ParallelPodManagement, VolumeClaimTemplates: c.Spec.Group.claims(),
		},
	}
	set.Spec.Template.Labels = labels.Merge(template.Labels, own)
	return operator.Object{Object: set, PodTemplate: r.TemplatePath}
}

// objectsOf are those that the operator makes for a leader.
func (c *controller) objectsOf(g *group) (objects []operator.Object) {
	if c.servicePerGroup() {
		objects = append(objects, operator.HeadlessService(g.leader.Name))
	}
	if g.size > 1 {
		objects = append(objects, c.statefulSet(g.leader.Name, g.size-1, c.workers, &c.Spec.Group.Worker))
	}
	return objects
}

// claims has of each template only the fields that the operator passes on.
func (t *groupTemplate) claims() (claims []corev1.PersistentVolumeClaim) {
	for _, claim := range t.Claims {
		spec := claim.Spec
		claims = append(claims, corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: claim.Name},
			Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: spec.AccessModes, StorageClassName: spec.StorageClassName, VolumeMode: spec.VolumeMode, Resources: spec.Resources},
		})
	}
	return claims
}

// addClaims creates a pod's claims and mounts them. It reports whether they exist.
func (c *controller) addClaims(set *workload.Replicas, pod *corev1.Pod) bool {
	for i, claim := range c.Spec.Group.claims() {
		volume := claim.Name
		claim.Name += "-" + pod.Name
		if _, refusal := set.Create(set, &claim, fmt.Sprintf("%s[%d]", claimsPath, i)); refusal != nil {
			set.Blocked = refusal
			return false
		}
		setVolume(&pod.Spec, volume, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}})
	}
	return true
}

func setVolume(spec *corev1.PodSpec, name string, source corev1.VolumeSource) {
	if i := slices.IndexFunc(spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name }); i >= 0 {
		spec.Volumes[i].VolumeSource = source
		return
	}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
}

// discardClaims deletes what the retention policy does not keep of a group that goes. The workers have a StatefulSet
// of their own, which is deleted with their leader, even if that is only replaced.
func (c *controller) discardClaims(g *group, how cause.Loss) {
	const deleted = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	for _, claim := range c.Spec.Group.Claims {
		if how == cause.ScaledDown && c.Spec.Group.Retention.WhenScaled == deleted {
			c.w.Discard(claim.Name+"-"+c.podName(g.index, 0), how, "spec.replicas", groupPath+".persistentVolumeClaimRetentionPolicy.whenScaled")
		}
		for worker := 1; worker < min(g.size, workload.MaxPods) && g.deletesClaims; worker++ {
			c.w.Discard(claim.Name+"-"+c.podName(g.index, worker), how, groupPath+".persistentVolumeClaimRetentionPolicy.whenDeleted")
		}
	}
}

func deletesWithSet(policy *appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy) bool {
	return policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}
