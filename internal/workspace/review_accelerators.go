package workspace

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/wording"
)

// podsOverQuota names the pods that ask for an accelerator of which the quota has too few.
func (r *review) podsOverQuota(ctx context.Context, pods []corev1.Pod) error {
	claims, err := r.deviceClaims(ctx, pods)
	if err != nil {
		return err
	}
	granted, askers := r.accelerators(r.offer), map[string][]string{}
	for _, pod := range pods {
		asked := classesClaimedFor(&pod, claims)
		for name, amount := range resourcehelper.PodRequests(&pod, resourcehelper.PodResourcesOptions{}) {
			// A request for what was not granted has a warning of its own.
			if !amount.IsZero() && slices.Contains(granted, string(name)) {
				asked.Insert(string(name))
			}
		}
		for name := range asked {
			askers[grant.QuotaKey(name)] = append(askers[grant.QuotaKey(name)], pod.Name)
		}
	}
	quota := r.quotaOn(r.offer)
	for _, key := range slices.Sorted(maps.Keys(askers)) {
		used, _ := resource.ParseQuantity(r.used[key]) // A key that is not counted yet has none.
		if limit, err := resource.ParseQuantity(quota[key]); err == nil && (limit.IsZero() || used.Cmp(limit) > 0) {
			r.warn("quota."+key, "%s asks for %s: it keeps running, but might not start again if it were replaced", podAndOthers(askers[key]), wording.QuotaNoun(key))
		}
	}
	return nil
}

// deviceClaims asks the cluster only if a pod has one.
func (r *review) deviceClaims(ctx context.Context, pods []corev1.Pod) ([]resourcev1.ResourceClaim, error) {
	if !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return len(pod.Spec.ResourceClaims) > 0 }) {
		return nil, nil
	}
	claims, err := r.ResourceV1().ResourceClaims(r.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, unlessGone(err)
	}
	return claims.Items, nil
}

// classesClaimedFor gives them by grant.ClassResource. A claim that the pod only names outlasts it, and is not counted again.
func classesClaimedFor(pod *corev1.Pod, claims []resourcev1.ResourceClaim) sets.Set[string] {
	classes := sets.New[string]()
	for i := range claims {
		if !metav1.IsControlledBy(&claims[i], pod) {
			continue
		}
		for _, class := range grant.ClassesOf(&claims[i]) {
			classes.Insert(grant.ClassResource(class))
		}
	}
	return classes
}
