package dryrun

import (
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/snapshot"
)

// speaksOf matches the words of a rule that looks at a pod's reference of each kind, or at what admission derives from it.
var speaksOf = map[schema.GroupKind]*regexp.Regexp{
	snapshot.ServiceAccount: regexp.MustCompile(`(?i)account|\bsa\b|identity|automount|kube-api-access|pull.?secret|[\s"']default([\s"']|$)`),
	snapshot.PriorityClass:  regexp.MustCompile(`(?i)priority|preempt`),
	snapshot.RuntimeClass:   regexp.MustCompile(`(?i)runtime.?class|overhead|toleration|node.?selector|PodSecurity`),
}

// restsOnStandIn reports whether a refusal may come from a reference that sendable dropped. The API server turns away a pod
// whose ServiceAccount does not exist before any webhook sees it, so the pod cannot be sent as it will be.
func (r *run) restsOnStandIn(ctx context.Context, pod *corev1.Pod, dropped []schema.GroupKind, refusal error) bool {
	// The pod's own name is no word of the rule.
	_, reason, named := strings.Cut(refusal.Error(), " is forbidden: ")
	if !named {
		reason = refusal.Error()
	}
	rule := reason + "\n" + r.refusingPolicy(refusal)
	return slices.ContainsFunc(dropped, func(kind schema.GroupKind) bool { return speaksOf[kind].MatchString(rule) }) ||
		slices.Contains(dropped, snapshot.ServiceAccount) && r.passesWithAnotherAccount(ctx, pod)
}

// passesWithAnotherAccount catches a rule against the default ServiceAccount that does not say so.
func (r *run) passesWithAnotherAccount(ctx context.Context, pod *corev1.Pod) bool {
	for _, account := range r.Snapshot.List(snapshot.ServiceAccount, pod.Namespace) {
		if account.GetName() != "default" {
			other := pod.DeepCopy()
			other.Spec.ServiceAccountName = account.GetName()
			_, refusal := r.createPod(ctx, other)
			return refusal == nil || r.overQuota(pod.Namespace, refusal)
		}
	}
	return false
}
