package jobset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

// maxCompletions bounds a long Job: later pods meet what earlier ones did.
const maxCompletions = 200

// run is a JobSet in play.
type run struct {
	*jobSet
	needs *operator.Objects
	sets  []*jobs
}

// jobs is the controller of one replicated job.
type jobs struct {
	*workload.Replicas
	run  *run
	spec replicatedJob
	all  []*job
	// completions is how many pods of each Job are played.
	completions int
	exclusive   *operator.Exclusive
}

// job is one Job of a replicated job.
type job struct {
	name  string
	index int
	needs *operator.Objects
	// running and succeeded go by the index of a pod.
	running   map[int]*workload.Pod
	succeeded map[int]bool
	// leader is the pod with index 0, even once it has ended.
	leader *workload.Pod
	// wasFull says that all its pods that may run at once did.
	wasFull bool
}

func newRun(w *workload.Workload, s *jobSet) {
	r := &run{jobSet: s, needs: operator.Needs(s.objects()...)}
	for i, set := range s.PodSets() {
		r.sets = append(r.sets, r.newJobs(w, set, i))
	}
	// A pod that is tried while the JobSet waits needs its claims.
	if len(r.sets) > 0 {
		r.needs.Make(r.sets[0].Replicas)
	}
}

func (s *jobSet) objects() (objects []operator.Object) {
	if ptr.Deref(s.Spec.Network.Hostnames, true) {
		objects = append(objects, operator.HeadlessService(cmp.Or(s.Spec.Network.Subdomain, s.Name)))
	}
	for i, policy := range s.Spec.Volumes {
		for n, claim := range policy.Templates {
			claim.Name = s.claimName(claim.Name)
			objects = append(objects, operator.Object{Object: &claim, Path: fmt.Sprintf("spec.volumeClaimPolicies[%d].templates[%d]", i, n)})
		}
	}
	return objects
}

func (r *run) newJobs(w *workload.Workload, set workload.PodSet, index int) *jobs {
	spec := r.Spec.Jobs[index]
	template := r.template(spec)
	j := &jobs{Replicas: w.Add(set, template, r.labels(spec, 0, 0)), run: r, spec: spec}
	j.Controller, j.Finishes, j.Current.PodsDiffer, j.Current.Owner = j, true, operator.PodsDiffer(template), operator.Owner(w, jobKind, r.jobName(spec, 0))
	j.TakesTurns = true
	j.keepApart()
	j.completions = min(spec.completions(), max(spec.atOnce(), maxCompletions/max(1, spec.jobs())))
	// One Job more than can run at once shows that there are too many to rehearse.
	for n := range min(spec.jobs(), workload.MaxPods/max(1, spec.atOnce())+1) {
		made := &batchv1.Job{ObjectMeta: *spec.Template.ObjectMeta.DeepCopy(), Spec: spec.Template.Spec}
		made.Name, made.Labels, made.Spec.Template = r.jobName(spec, n), labels.Merge(made.Labels, labels.Set{nameLabel: r.Name}), *template
		j.all = append(j.all, &job{
			name: made.Name, index: n, running: map[int]*workload.Pod{}, succeeded: map[int]bool{},
			needs: operator.Needs(operator.Object{Object: made, Path: jobPath(index) + ".template"}),
		})
	}
	if j.completions = min(j.completions, workload.MaxPods); set.Count > workload.MaxPods {
		w.AddGap(w.Gap(cause.FurtherPods, cause.PodsCapped, strconv.Itoa(workload.MaxPods)))
	}
	j.adopt()
	return j
}

// adopt takes over the Jobs that exist, with their pods.
func (j *jobs) adopt() {
	for _, object := range j.Controlled(j.Ref, jobKind.GroupKind()) {
		i := slices.IndexFunc(j.all, func(one *job) bool { return one.name == object.GetName() })
		if i < 0 {
			continue
		}
		one, succeeded := j.all[i], int(workload.As[batchv1.Job](j.Workload, object).Status.Succeeded)
		for n, pod := range j.AdoptablePods(j.Controlled(cause.RefTo(object), workload.PodKind)) {
			index, err := strconv.Atoi(pod.Labels[batchv1.JobCompletionIndexAnnotation])
			if err != nil {
				index = n
			}
			one.running[index] = j.Current.Adopt(pod)
		}
		for index := 0; index < j.completions && len(one.succeeded) < succeeded; index++ {
			if one.running[index] == nil {
				one.succeeded[index] = true
			}
		}
		one.leader, one.wasFull = one.running[0], succeeded > 0
	}
}

// mayStart is true once the replicated jobs that this one waits for have got far enough.
func (j *jobs) mayStart() bool {
	if index := slices.Index(j.run.sets, j); j.run.Spec.Startup.Order == "InOrder" && index > 0 {
		return j.run.sets[index-1].every(j.run.sets[index-1].started)
	}
	for _, dependency := range j.spec.DependsOn {
		index := j.run.indexOf(dependency.Name)
		if index < 0 {
			return false
		}
		if other := j.run.sets[index]; !other.every(other.started) || dependency.Status == "Complete" && !other.Done() {
			return false
		}
	}
	return true
}

// succeeds reports whether the success policy is met.
func (r *run) succeeds() bool {
	anyWillDo := r.Spec.Success.Operator == "Any"
	for _, j := range r.sets {
		switch targets := r.Spec.Success.Targets; {
		case len(targets) > 0 && !slices.Contains(targets, j.spec.Name):
		case anyWillDo && slices.ContainsFunc(j.all, j.complete):
			return true
		case !anyWillDo && !j.Done():
			return false
		}
	}
	return !anyWillDo
}
