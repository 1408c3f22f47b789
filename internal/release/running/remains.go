package running

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/apps"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// Leaving lists pods that the stop ends and that are still there, or else their ResourceClaims.
func (s *Stopping) Leaving(ctx context.Context) (_ []diagnose.Leaving, err error) {
	if s.census, err = s.takeCensus(ctx, s.inventory); err != nil {
		return nil, err
	}
	var terminating, next []diagnose.Leaving
	for _, o := range s.occupants {
		if !s.ends(o) {
			continue
		}
		// It stays awaited when its owners have gone before it.
		s.ending.Insert(o.UID)
		pod := diagnose.Leaving{Resource: corev1.SchemeGroupVersion.WithResource("pods"), Kind: "Pod", Namespace: o.Namespace, Name: o.Name, UID: o.UID, OrFinished: true}
		if o.DeletionTimestamp != nil {
			terminating = append(terminating, pod)
			continue
		}
		// A StatefulSet that scales down in order is stuck for good once two of its pods are not ready.
		if next = append(next, pod); o.topKind == apps.StatefulSet.GroupKind() && !podutil.IsPodReady(o.Pod) {
			if err := s.deletePod(ctx, o.Pod); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case len(terminating) > 0:
		return terminating, nil
	case len(next) > 0:
		return next, nil
	}
	return s.leavingClaims(ctx)
}

func (s *Stopping) ends(o occupant) bool {
	leftBehind := func(object *unstructured.Unstructured) bool { return o.leftBy(s.Kinds.Of(object), object.GetName()) }
	return s.ending.Has(o.UID) || s.off.Has(o.top) || o.own && o.leaving || slices.ContainsFunc(s.own, leftBehind) || slices.ContainsFunc(s.stated, leftBehind)
}

func (r *Release) deletePod(ctx context.Context, pod *corev1.Pod) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(workload.PodKind.WithVersion("v1"))
	object.SetName(pod.Name)
	object.SetUID(pod.UID)
	return r.delete(ctx, object)
}

// leavingClaims are the ResourceClaims that the stop has deleted, or that were made for its pods, if no pod needs them.
func (s *Stopping) leavingClaims(ctx context.Context) (leaving []diagnose.Leaving, _ error) {
	claims, err := s.list(ctx, stop.ResourceClaim.WithVersion(""))
	for _, claim := range claims {
		pod := metav1.GetControllerOf(claim)
		leaves := claim.GetDeletionTimestamp() != nil && workload.AppliedBy(claim) == s.Name || pod != nil && s.ending.Has(pod.UID)
		if leaves && !slices.ContainsFunc(s.occupants, func(o occupant) bool { return o.claims(claim.GetName()) || pod != nil && o.UID == pod.UID }) {
			resource := claim.GroupVersionKind().GroupVersion().WithResource("resourceclaims")
			leaving = append(leaving, diagnose.Leaving{Resource: resource, Kind: claim.GetKind(), Namespace: s.Namespace, Name: claim.GetName(), UID: claim.GetUID()})
		}
	}
	return leaving, err
}

// Remains says what the stop has not freed, or gives "" if it has freed all. It comes once nothing is Leaving.
func (s *Stopping) Remains(ctx context.Context) string {
	running := map[string]int{}
	for _, o := range s.occupants {
		if o.own && !s.ends(o) {
			running[o.topKind.Kind+" "+o.topName]++
		}
	}
	var parts []string
	for name, count := range running {
		if strings.HasPrefix(name, "Pod ") {
			parts = append(parts, name+" still runs")
		} else {
			parts = append(parts, fmt.Sprintf("%s still has %s", name, report.Count(count, "pod")))
		}
	}
	for _, manifest := range s.stated {
		if running[nameOf(manifest)] == 0 && rehearse.MayMakePods(manifest) && s.mayRun(ctx, manifest) {
			parts = append(parts, nameOf(manifest)+" may have pods, or start some")
		}
	}
	if slices.Sort(parts); len(parts) == 0 {
		return ""
	}
	return "the stop could not free everything: " + strings.Join(slices.Compact(parts), "; ") + ". Uninstall the instance, or remove these with a kubeconfig"
}

func (s *Stopping) mayRun(ctx context.Context, manifest *unstructured.Unstructured) bool {
	if live := s.own.like(manifest); live != nil {
		settings := stop.Settings(s.Kinds, live)
		return !s.off.Has(live.GetUID()) && !isSpent(s.Kinds, live) && (len(settings) == 0 || !stop.Holds(live, settings))
	}
	api, err := s.api(manifest.GroupVersionKind())
	if err != nil {
		return false
	}
	live, err := api.Get(ctx, manifest.GetName(), metav1.GetOptions{})
	return err == nil && workload.AppliedBy(live) == s.Name
}
