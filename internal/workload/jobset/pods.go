package jobset

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // The operator names its Jobs with this hash.
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-sh/berth/internal/workload/operator"
)

const (
	jobIndexLabel = jobSetPrefix + "job-index"
	jobKeyLabel   = jobSetPrefix + "job-key"
	priorityLabel = jobSetPrefix + "priority"
	// generatedSuffix is as long as what the API server adds to the name of a Job's pod.
	generatedSuffix = "-xxxxx"
)

func (s *jobSet) claimName(template string) string { return template + "-" + s.Name }

func (j replicatedJob) mounts(volume string) bool {
	spec := &j.Template.Spec.Template.Spec
	return slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(container corev1.Container) bool {
		return slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume })
	})
}

func (j replicatedJob) hasVolume(name string) bool {
	return slices.ContainsFunc(j.Template.Spec.Template.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name })
}

// template has the volumes of the JobSet's claims that its containers mount.
func (s *jobSet) template(job replicatedJob) *corev1.PodTemplateSpec {
	template := job.Template.Spec.Template.DeepCopy()
	for _, policy := range s.Spec.Volumes {
		for _, claim := range policy.Templates {
			if job.mounts(claim.Name) {
				source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: s.claimName(claim.Name)}}
				template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
			}
		}
	}
	return template
}

// labels are those that policies and rules of placement may look for.
func (s *jobSet) labels(spec replicatedJob, job, pod int) labels.Set {
	name := s.jobName(spec, job)
	sum := sha1.Sum([]byte(s.Namespace + "/" + name)) //nolint:gosec // It only makes a name.
	key := hex.EncodeToString(sum[:])
	set := labels.Set{
		nameLabel: s.Name, jobSetPrefix + "replicatedjob-name": spec.Name, jobSetPrefix + "group-name": spec.Group, jobIndexLabel: strconv.Itoa(job), jobKeyLabel: key,
		batchv1.JobNameLabel: name, "job-name": name, batchv1.ControllerUidLabel: key, "controller-uid": key,
	}
	if spec.indexed() {
		set[batchv1.JobCompletionIndexAnnotation] = strconv.Itoa(pod)
	}
	return set
}

func (j *jobs) newPod(one *job, index int) *corev1.Pod {
	pod := j.Current.NewPod()
	pod.GenerateName, pod.OwnerReferences = fmt.Sprint(one.name, "-"), []metav1.OwnerReference{*operator.Owner(j.Workload, jobKind, one.name)}
	maps.Copy(pod.Labels, j.run.labels(j.spec, one.index, index))
	return pod
}

// exclusive is the topology key of a replicated job, or "", and whether the nodes are labelled for its Jobs.
func (s *jobSet) exclusive(job replicatedJob) (key string, selected bool) {
	for _, annotations := range []map[string]string{s.Annotations, job.Template.Annotations} {
		if own, has := annotations[exclusiveJobs]; has {
			_, labelled := annotations[bySelector]
			key, selected = own, selected || labelled
		}
	}
	return key, selected
}

// keepApart gives each Job a domain of its own, if the JobSet asks for that.
func (j *jobs) keepApart() {
	key, selected := j.run.exclusive(j.spec)
	if key == "" {
		return
	}
	j.Current.PodsDiffer, j.Webhook = true, selectLabelledNodes
	if selected {
		return
	}
	// Jobs keep away only from those of their own priority, for which its class stands in.
	priority := cmp.Or(j.Current.Template.Spec.PriorityClassName, "0")
	j.exclusive = &operator.Exclusive{
		TopologyKey: key, GroupLabel: jobKeyLabel, Namespaces: &metav1.LabelSelector{},
		Rivals: []metav1.LabelSelectorRequirement{{Key: priorityLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{priority}}},
	}
	j.Remark = operator.KeptToDomain(j.Workload, key, "metadata.annotations["+exclusiveJobs+"]")
	j.Webhook = func(pod *corev1.Pod) {
		index, _ := strconv.Atoi(pod.Labels[jobIndexLabel])
		if pod.Labels[priorityLabel] = priority; pod.Labels[batchv1.JobCompletionIndexAnnotation] == "0" {
			j.exclusive.Claim(pod)
		} else {
			j.exclusive.Follow(pod, j.all[index].leader)
		}
	}
}

func selectLabelledNodes(pod *corev1.Pod) {
	operator.Select(pod, "alpha."+jobSetPrefix+"namespaced-job", pod.Namespace+"_"+pod.Labels[batchv1.JobNameLabel])
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
		Key: "alpha." + jobSetPrefix + "no-schedule", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule,
	})
}
