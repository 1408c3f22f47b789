package ray

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

// submitter is the controller of the Job that hands a job to Ray, and follows it to its end.
type submitter struct {
	*workload.Replicas
	// cluster has to be ready first. It is nil if it is not the job's own.
	cluster   *cluster
	job       *operator.Objects
	succeeded bool
}

func submitterContainer(image string) corev1.Container {
	return corev1.Container{Name: "ray-job-submitter", Image: image, Resources: corev1.ResourceRequirements{Requests: amounts("500m", "200Mi"), Limits: amounts("1", "1Gi")}}
}

func (j *rayJob) submitterTemplate(image string) *corev1.PodTemplateSpec {
	if j.Spec.Submitter != nil {
		return j.Spec.Submitter
	}
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{submitterContainer(image)}}}
}

// clusterSpec is that of the RayCluster which the job makes.
func (j *rayJob) clusterSpec() *clusterSpec {
	spec := *j.Spec.Cluster
	if j.mode() == bySidecar {
		head := spec.Head.Template.DeepCopy()
		head.Spec.Containers, head.Spec.RestartPolicy = append(head.Spec.Containers, submitterContainer(head.Spec.Containers[0].Image)), corev1.RestartPolicyNever
		spec.Head.Template = *head
	}
	return &spec
}

func newSubmitter(w *workload.Workload, template *corev1.PodTemplateSpec, c *cluster) *submitter {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: w.Name}, Spec: batchv1.JobSpec{Template: *template}}
	s := &submitter{cluster: c, job: operator.Needs(operator.Object{Object: job, PodTemplate: submitterPath})}
	s.Replicas = w.Add(workload.PodSet{TemplatePath: submitterPath, Count: 1}, template, labels.Set{
		batchv1.JobNameLabel: w.Name, "ray.io/originated-from-cr-name": w.Name, "ray.io/originated-from-crd": "RayJob",
	})
	s.Controller, s.Finishes, s.Current.Owner = s, true, operator.Owner(w, jobKind, w.Name)
	return s
}

// adopt takes over a Job that was made before the release.
func (s *submitter) adopt() {
	for _, job := range s.Controlled(s.Ref, jobKind.GroupKind()) {
		s.succeeded = workload.As[batchv1.Job](s.Workload, job).Status.Succeeded > 0
		for _, pod := range s.AdoptablePods(s.Controlled(cause.RefTo(job), workload.PodKind)) {
			s.Current.Adopt(pod)
		}
	}
}

func (s *submitter) started() bool { return s.Done() || s.Current.Count(workload.Ready) > 0 }

func (s *submitter) Sync() {
	if s.Blocked = nil; !s.Done() && (s.cluster == nil || s.cluster.ready()) && s.job.Make(s.Replicas) {
		s.Current.Scale(1)
	}
}

func (s *submitter) Done() bool { return s.succeeded || len(s.Current.Succeeded) > 0 }
