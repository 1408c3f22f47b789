package controllers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

type statefulSet struct {
	*workload
	spec appsv1.StatefulSetSpec
	// byOrdinal may hold pods that are gone.
	byOrdinal map[int]*pod
	// first is the lowest ordinal, and firstUpdated the lowest that gets the applied template.
	first, firstUpdated int
	blockedAt           int
}

func newStatefulSet(w *workload, object, before *unstructured.Unstructured) *statefulSet {
	s := &statefulSet{workload: w, spec: typed[appsv1.StatefulSet](w.Manager, object).Spec, byOrdinal: map[int]*pod{}}
	w.replicas = int(ptr.Deref(s.spec.Replicas, 1))
	w.current = s.revision(object, &s.spec.Template, revisionHash(object))
	s.first = int(ptr.Deref(s.spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	s.firstUpdated = s.first
	s.adopt(cmp.Or(before, object))
	return s
}

// revisionHash is computed as the real one is, because its length decides whether a long name still makes a valid label.
func revisionHash(object *unstructured.Unstructured) string {
	template, _, _ := unstructured.NestedMap(object.Object, "spec", "template")
	patch := map[string]any{"$patch": "replace"}
	maps.Copy(patch, template)
	return hashOf(map[string]any{"spec": map[string]any{"template": patch}}, '0')
}

func (s *statefulSet) revision(object *unstructured.Unstructured, template *corev1.PodTemplateSpec, hash string) *podSet {
	set := s.newSet(template, controlledBy(object), map[string]string{appsv1.ControllerRevisionHashLabelKey: s.name + "-" + hash})
	set.distinct = len(s.spec.VolumeClaimTemplates) > 0
	return set
}

func (s *statefulSet) adopt(before *unstructured.Unstructured) {
	live := typed[appsv1.StatefulSet](s.Manager, before)
	unchanged := sameTemplate(&live.Spec.Template, &s.spec.Template)
	old := s.revision(before, &live.Spec.Template, "old")
	for _, existing := range s.livePods(s.claimedBy(s.spec.Selector, snapshot.Pod)) {
		ordinal, err := strconv.Atoi(strings.TrimPrefix(existing.Name, s.name+"-"))
		revision, set := existing.Labels[appsv1.ControllerRevisionHashLabelKey], old
		if unchanged && revision == live.Status.UpdateRevision || revision == s.current.template.Labels[appsv1.ControllerRevisionHashLabelKey] {
			set = s.current
		}
		if err == nil {
			s.byOrdinal[ordinal] = set.adopt(existing)
		}
	}
	if len(old.pods) == 0 {
		return
	}
	s.old = []*podSet{old}
	if rolling := s.spec.UpdateStrategy.RollingUpdate; rolling != nil {
		s.firstUpdated += int(ptr.Deref(rolling.Partition, 0))
	}
	s.warnOfOldPods(old)
}

func (s *statefulSet) warnOfOldPods(old *podSet) {
	if s.onDelete() || s.firstUpdated > s.first {
		s.remark(report.Finding{
			Code: "upgrade/not-rolled-out", Severity: report.Warning, Fields: []string{"spec.updateStrategy"},
			Message: fmt.Sprintf("the update strategy of %s leaves pods on the old template", s.ref),
			Help:    "use RollingUpdate with no partition; under OnDelete, delete each pod when you are ready",
		})
	}
	if i := slices.IndexFunc(old.pods, func(p *pod) bool { return p.state == unready }); i >= 0 && s.ordered() {
		s.remark(report.Finding{
			Code: "upgrade/unready-pod", Severity: report.Warning,
			Message: fmt.Sprintf("%s replaces no pod while pod %s is not ready", s.ref, old.pods[i].Name),
			Help:    fmt.Sprintf("if it does not recover, delete pod %s once the upgrade has begun", old.pods[i].Name),
		})
	}
}

func (s *statefulSet) ordered() bool {
	return s.spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

func (s *statefulSet) onDelete() bool {
	return s.spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

func (s *statefulSet) sync() {
	maps.DeleteFunc(s.byOrdinal, func(_ int, p *pod) bool { return p.state == gone })
	end := s.first + s.replicas
	for ordinal := s.first; ordinal < end; ordinal++ {
		if s.byOrdinal[ordinal] == nil && !s.create(ordinal) || s.ordered() && s.byOrdinal[ordinal].state == waiting {
			return
		}
	}
	for ordinal, p := range s.byOrdinal {
		if ordinal < s.first || ordinal >= end {
			s.retire(p)
		}
	}
	for ordinal := end - 1; ordinal >= s.firstUpdated && !s.onDelete(); ordinal-- {
		p := s.byOrdinal[ordinal]
		if p.set != s.current {
			p.delete()
		}
		if p.state != ready {
			return
		}
	}
}

// retire removes a pod for good, with its claims if the retention policy says so.
func (s *statefulSet) retire(p *pod) {
	p.delete()
	if policy := s.spec.PersistentVolumeClaimRetentionPolicy; policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		for _, template := range s.spec.VolumeClaimTemplates {
			s.Delete(claimKind, p.Namespace, template.Name+"-"+p.Name)
		}
	}
}

func (s *statefulSet) done() bool {
	for ordinal := s.first; ordinal < s.first+s.replicas; ordinal++ {
		if p := s.byOrdinal[ordinal]; p == nil || p.state == waiting || p.state == gone {
			return false
		}
	}
	return true
}

func (s *statefulSet) create(ordinal int) bool {
	set := s.current
	if ordinal < s.firstUpdated {
		set = s.old[0]
	}
	if s.blockedAt == s.openings || !set.mayCreate() {
		return false
	}
	draft := set.draft()
	draft.Name = fmt.Sprintf("%s-%d", s.name, ordinal)
	draft.Spec.Hostname, draft.Spec.Subdomain = draft.Name, s.spec.ServiceName
	metav1.SetMetaDataLabel(&draft.ObjectMeta, appsv1.StatefulSetPodNameLabel, draft.Name)
	metav1.SetMetaDataLabel(&draft.ObjectMeta, appsv1.PodIndexLabel, strconv.Itoa(ordinal))
	if !s.addClaims(draft) {
		s.blockedAt = s.openings
		return false
	}
	if holder := apiserver.Get[corev1.Pod](s.API, draft.Namespace, draft.Name); holder != nil && podutil.IsPodTerminal(holder) {
		s.API.Delete(snapshot.Pod, draft.Namespace, draft.Name)
	}
	p := set.create(draft)
	if p != nil {
		s.byOrdinal[ordinal] = p
	}
	return p != nil
}

// addClaims creates a pod's claims and mounts them. They go last, so that paths in the pod stay those of its template.
func (s *statefulSet) addClaims(draft *corev1.Pod) bool {
	s.blocked = nil
	for i, template := range s.spec.VolumeClaimTemplates {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: *template.Spec.DeepCopy()}
		claim.Name, claim.Namespace = template.Name+"-"+draft.Name, draft.Namespace
		for name, value := range s.spec.Selector.MatchLabels {
			metav1.SetMetaDataLabel(&claim.ObjectMeta, name, value)
		}
		s.blocked = append(s.blocked, s.createClaim(claim, fmt.Sprintf("spec.volumeClaimTemplates[%d]", i))...)
		draft.Spec.Volumes = append(slices.DeleteFunc(draft.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name }), corev1.Volume{
			Name: template.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}},
		})
	}
	return s.blocked == nil
}
