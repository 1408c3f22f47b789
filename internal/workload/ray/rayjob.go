package ray

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

const (
	jobClusterPath = "spec.rayClusterSpec"
	submitterPath  = "spec.submitterPodTemplate"
	selectorPath   = "spec.clusterSelector[" + rayClusterLabel + "]"
	// helmTimeout is how many seconds Helm waits by default.
	helmTimeout = 300
)

// The ways in which a job is submitted. The others add no container.
const (
	byJob     = "K8sJobMode"
	bySidecar = "SidecarMode"
)

type rayJob struct {
	Spec struct {
		Cluster         *clusterSpec            `json:"rayClusterSpec"`
		Selector        map[string]string       `json:"clusterSelector"`
		Mode            string                  `json:"submissionMode"`
		Submitter       *corev1.PodTemplateSpec `json:"submitterPodTemplate"`
		SubmitterConfig map[string]any          `json:"submitterConfig"`
		Suspend         bool                    `json:"suspend"`
		ManagedBy       string                  `json:"managedBy"`
		Shutdown        bool                    `json:"shutdownAfterJobFinishes"`
		TTL             int32                   `json:"ttlSecondsAfterFinished"`
		Deletion        *deletionStrategy       `json:"deletionStrategy"`
		Deadline        *int32                  `json:"activeDeadlineSeconds"`
		BackoffLimit    int32                   `json:"backoffLimit"`
		Entrypoint      string                  `json:"entrypoint"`
		RuntimeEnv      string                  `json:"runtimeEnvYAML"`
	} `json:"spec"`
	Status struct {
		State string `json:"jobDeploymentStatus"`
	} `json:"status"`
}

func (j *rayJob) SetDefaults() {
	if operator.SetPodDefaults(j.Spec.Submitter); j.Spec.Cluster != nil {
		j.Spec.Cluster.setDefaults()
	}
}

func (j *rayJob) mode() string { return cmp.Or(j.Spec.Mode, byJob) }

func (j *rayJob) selects() bool { return len(j.Spec.Selector) > 0 }

func (j *rayJob) PodSets() (sets []workload.PodSet) {
	if j.Spec.Cluster != nil && !j.selects() {
		sets = j.Spec.Cluster.podSets(jobClusterPath)
	}
	if j.mode() == byJob {
		return append(sets, workload.PodSet{TemplatePath: submitterPath, Count: 1})
	}
	return sets
}

func (j *rayJob) Play(w *workload.Workload, before *rayJob) {
	if operator.HandedOver(w, j.Spec.ManagedBy, kubeRay) {
		return
	}
	j.validate(w)
	switch {
	case operator.Refused(w) || before != nil && j.ended(w, before):
	case j.selects():
		j.playSelected(w)
	case j.Spec.Cluster.modelled(w):
		j.playOwn(w, before)
	}
}

// ended reports a job that KubeRay is done with.
func (j *rayJob) ended(w *workload.Workload, before *rayJob) bool {
	switch before.Status.State {
	case "ValidationFailed":
		w.Report(cause.Cause{Rule: cause.OperatorJobFailed})
	case "Failed":
		w.Warn(cause.OperatorJobFailed)
	case "Complete":
		j.warnIfChanged(w, before)
	default:
		return false
	}
	return true
}

// warnIfChanged passes over the fields that KubeRay reads again later, such as those for the end of the job.
func (j *rayJob) warnIfChanged(w *workload.Workload, before *rayJob) {
	startsWith := func(j *rayJob) []any {
		return []any{j.Spec.Cluster, j.Spec.Selector, j.Spec.Submitter, j.Spec.Entrypoint, j.Spec.RuntimeEnv, j.mode()}
	}
	if !equality.Semantic.DeepEqual(startsWith(before), startsWith(j)) {
		w.Warn(cause.OperatorDoesNotRerun)
	}
}

// playSelected submits the job to a cluster that is not its own. Kueue leaves such a job alone.
func (j *rayJob) playSelected(w *workload.Workload) {
	name, image := j.Spec.Selector[rayClusterLabel], "rayproject/ray"
	selected, known := w.Get(clusterKind.GroupKind(), name)
	if selected == nil && known {
		w.Report(cause.Cause{Rule: cause.MissingCluster, Related: cause.Ref{Kind: clusterKind.GroupKind(), Namespace: w.Namespace, Name: name}, Fields: []string{selectorPath}})
		return
	}
	if spec := specOf(selected); spec.known() {
		image = spec.Head.Template.Spec.Containers[0].Image
	}
	if w.Queue = ""; j.mode() == byJob {
		newSubmitter(w, j.submitterTemplate(image), nil).adopt()
	}
}

// specOf is nil for a cluster that does not exist or cannot be read.
func specOf(object *unstructured.Unstructured) *clusterSpec {
	if live, _ := operator.Read[rayCluster](object); live != nil {
		return &live.Spec
	}
	return nil
}

func (j *rayJob) playOwn(w *workload.Workload, before *rayJob) {
	w.Queued = w.Queue != ""
	suspended := j.Spec.Suspend && !w.Queued
	name, spec, started := w.Name+generatedSuffix, j.clusterSpec(), false
	for _, live := range w.Controlled(w.Ref, clusterKind.GroupKind()) {
		if suspended || w.Queued && before != nil && before.Spec.Cluster != nil && !sameInQueue(before.Spec.Cluster, j.Spec.Cluster) {
			w.Delete(clusterKind.GroupKind(), live.GetName())
			w.Delete(jobKind.GroupKind(), w.Name)
			continue
		}
		// A cluster keeps the spec that it was made with.
		if name, started = live.GetName(), true; specOf(live).known() && !w.Queued {
			spec = specOf(live)
		}
	}
	c := newCluster(w, name, jobClusterPath, spec)
	if started && before != nil {
		c.adopt(spec)
		j.warnIfChanged(w, before)
	}
	j.submitTo(c)
	if suspended {
		w.Suspend(new(w.Gap(cause.Pods, cause.Suspended, "")))
		w.Warn(cause.OperatorSuspended, "spec.suspend")
	}
}

// submitTo runs the job once all the pods of its cluster are ready. Those that are deleted after it end with it.
func (j *rayJob) submitTo(c *cluster) {
	running := func() bool { return true }
	if j.mode() == byJob {
		s := newSubmitter(c.w, j.submitterTemplate(c.spec.Head.Template.Spec.Containers[0].Image), c)
		s.adopt()
		running = s.started
	}
	service := operator.Needs(c.spec.ownersHeadService(c.w.Name, jobClusterPath))
	c.whenReady = func() bool {
		if !service.Make(c.groups[0].Replicas) || !running() {
			return false
		}
		for _, g := range c.groups {
			g.Finishes = j.frees(g.isHead())
		}
		return true
	}
}
