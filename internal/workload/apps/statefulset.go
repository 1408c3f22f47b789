package apps

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/controller/history"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// StatefulSet is stopped with a retention policy, since under the other one scaling to zero deletes the data.
var StatefulSet = &workload.Kind{
	GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("StatefulSet"), Resource: "statefulsets", Reads: []schema.GroupKind{{Group: appsv1.GroupName, Kind: "ControllerRevision"}},
	PodSets: replicated, Model: newStatefulSet, Status: workload.StatusOf(statefulSetStatus),
	Stop: []workload.Setting{noReplicas, {Path: "spec.persistentVolumeClaimRetentionPolicy.whenScaled", Value: "Retain"}},
}

const revisionLabel = appsv1.ControllerRevisionHashLabelKey

type statefulSet struct {
	*workload.Replicas
	spec appsv1.StatefulSetSpec
	// byOrdinal may hold pods that are gone.
	byOrdinal map[int]*workload.Pod
	// first is the lowest ordinal, and firstUpdated the lowest that gets the applied template.
	first, firstUpdated int
	blockedAt           int
}

func newStatefulSet(w *workload.Workload) {
	s := &statefulSet{spec: workload.As[appsv1.StatefulSet](w, w.Object).Spec, byOrdinal: map[int]*workload.Pod{}}
	s.Replicas = w.Add(replicated(w.Object)[0], &s.spec.Template, map[string]string{revisionLabel: w.Name + "-" + revisionHash(w)})
	s.Controller, s.AwaitsOld, s.Current.PodsDiffer = s, true, len(s.spec.VolumeClaimTemplates) > 0
	if w.Queue != "" {
		// Kueue admits all the replicas together, and keeps their quota through a rollout.
		group := &workload.PodGroup{Name: w.Name, Counts: map[*workload.Replicas]int{s.Replicas: s.Count}}
		s.GroupOf = func(*corev1.Pod) *workload.PodGroup { return group }
	}
	s.first = int(ptr.Deref(s.spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	s.firstUpdated = s.first
	s.adopt(cmp.Or(w.Before, w.Object))
}

// revisionHash is computed as the real one is, because its length decides whether a long name still makes a valid label.
func revisionHash(w *workload.Workload) string {
	template, _, _ := unstructured.NestedMap(w.Object.Object, "spec", "template")
	patch := map[string]any{"$patch": "replace"}
	maps.Copy(patch, template)
	data, err := json.Marshal(map[string]any{"spec": map[string]any{"template": patch}})
	w.Fail(err)
	return history.HashControllerRevision(&appsv1.ControllerRevision{Data: runtime.RawExtension{Raw: data}}, new(int32))
}

func (s *statefulSet) adopt(before *unstructured.Unstructured) {
	live := workload.As[appsv1.StatefulSet](s.Workload, before)
	unchanged := workload.SameTemplate(&live.Spec.Template, &s.spec.Template)
	old := s.NewRevision(&live.Spec.Template, workload.ControlledBy(before), map[string]string{revisionLabel: s.Name + "-old"})
	old.PodsDiffer = s.Current.PodsDiffer
	for _, existing := range s.AdoptablePods(s.ControlledOrOrphaned(s.spec.Selector, workload.PodKind)) {
		ordinal, err := strconv.Atoi(strings.TrimPrefix(existing.Name, s.Name+"-"))
		hash, revision := existing.Labels[revisionLabel], old
		if unchanged && hash == live.Status.UpdateRevision || hash == s.Current.Template.Labels[revisionLabel] {
			revision = s.Current
		}
		if err == nil {
			s.byOrdinal[ordinal] = revision.Adopt(existing)
		}
	}
	if len(old.Pods) == 0 {
		return
	}
	s.Old = []*workload.Revision{old}
	if rolling := s.spec.UpdateStrategy.RollingUpdate; rolling != nil {
		s.firstUpdated += int(ptr.Deref(rolling.Partition, 0))
	}
	if s.onDelete() || s.firstUpdated > s.first {
		s.Warn(cause.OrdinalsNotUpdated, "spec.updateStrategy")
	}
	if i := slices.IndexFunc(old.Pods, func(p *workload.Pod) bool { return p.State == workload.Unready }); i >= 0 && s.ordered() {
		s.Report(cause.Cause{Rule: cause.UnreadyPod, Effect: cause.Degrades, Detail: old.Pods[i].Name})
	}
}

func (s *statefulSet) ordered() bool {
	return s.spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

func (s *statefulSet) onDelete() bool {
	return s.spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

func (s *statefulSet) Sync() {
	maps.DeleteFunc(s.byOrdinal, func(_ int, p *workload.Pod) bool { return p.State == workload.Gone })
	end := s.first + s.Count
	for ordinal := s.first; ordinal < end; ordinal++ {
		if s.byOrdinal[ordinal] == nil && !s.createPod(ordinal) || s.ordered() && s.byOrdinal[ordinal].State == workload.Pending {
			return
		}
	}
	for ordinal, p := range s.byOrdinal {
		if ordinal < s.first || ordinal >= end {
			s.condemn(p)
		}
	}
	for ordinal := end - 1; ordinal >= s.firstUpdated && !s.onDelete(); ordinal-- {
		p := s.byOrdinal[ordinal]
		if p.Revision != s.Current {
			p.Delete()
		}
		if p.State != workload.Ready {
			return
		}
	}
}

// condemn removes a pod for good, with its claims if the retention policy says so.
func (s *statefulSet) condemn(p *workload.Pod) {
	p.Delete()
	if policy := s.spec.PersistentVolumeClaimRetentionPolicy; policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		for _, template := range s.spec.VolumeClaimTemplates {
			s.Delete(workload.ClaimKind, template.Name+"-"+p.Name)
		}
	}
}

func (s *statefulSet) Done() bool {
	for ordinal := s.first; ordinal < s.first+s.Count; ordinal++ {
		if p := s.byOrdinal[ordinal]; p == nil || p.State == workload.Pending || p.State == workload.Gone {
			return false
		}
	}
	return true
}

func (s *statefulSet) createPod(ordinal int) bool {
	revision := s.Current
	if ordinal < s.firstUpdated {
		revision = s.Old[0]
	}
	if s.blockedAt == s.RetryEpoch() || !revision.MayCreate() {
		return false
	}
	pod := revision.NewPod()
	pod.Name = fmt.Sprintf("%s-%d", s.Name, ordinal)
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, s.spec.ServiceName
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, strconv.Itoa(ordinal))
	if s.Blocked = s.addClaims(pod); s.Blocked != nil {
		s.blockedAt = s.RetryEpoch()
		return false
	}
	p := revision.Create(pod)
	if p != nil {
		s.byOrdinal[ordinal] = p
	}
	return p != nil
}

// addClaims creates a pod's claims and mounts them. They go last, so that paths in the pod stay those of its template.
func (s *statefulSet) addClaims(pod *corev1.Pod) (refusals []cause.Cause) {
	for i, template := range s.spec.VolumeClaimTemplates {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: *template.Spec.DeepCopy()}
		claim.Name = template.Name + "-" + pod.Name
		for name, value := range s.spec.Selector.MatchLabels {
			metav1.SetMetaDataLabel(&claim.ObjectMeta, name, value)
		}
		_, refusal := s.Create(s.Replicas, claim, fmt.Sprintf("spec.volumeClaimTemplates[%d]", i))
		refusals = append(refusals, refusal...)
		pod.Spec.Volumes = append(slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name }), corev1.Volume{
			Name: template.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}},
		})
	}
	return refusals
}

// statefulSetStatus judges pods of earlier revisions too: one that is not ready holds up its own replacement.
func statefulSetStatus(set *appsv1.StatefulSet, live workload.Live) workload.Status {
	s := workload.Status{Pods: live.Pods(set), Wanted: ptr.Deref(set.Spec.Replicas, 1), Ready: set.Status.ReadyReplicas, Updated: set.Status.UpdatedReplicas}
	held := int32(0)
	if strategy := set.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		held = s.Wanted
	} else if strategy.RollingUpdate != nil {
		held = ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	s.Done = set.Status.ObservedGeneration >= set.Generation && s.Ready == s.Wanted && s.Updated >= s.Wanted-held
	return s
}
