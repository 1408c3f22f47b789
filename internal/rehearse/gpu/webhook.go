package gpu

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Admit plays HAMi's webhook on a pod that it handles, and warns of containers that take whole cards.
// It gives one card to each container that asks only for a share, before a quota counts the pod.
func (*HAMi) Admit(pod *corev1.Pod) (causes []cause.Cause) {
	if !slices.Contains([]string{"", corev1.DefaultSchedulerName, SchedulerName}, pod.Spec.SchedulerName) {
		return nil
	}
	recent := cause.Doubt{Note: cause.Note{Topic: cause.OnlyRecentHAMi}}
	for path, c := range snapshot.Containers(&pod.Spec) {
		d := demandOf(c)
		if _, stated := c.Resources.Limits[Count]; !stated && d.cards > 0 {
			c.Resources.Limits[Count] = quantity(1)
		}
		if d.cards > 0 && d.whole {
			causes = append(causes, cause.Cause{Rule: cause.TakesWholeCards, Effect: cause.Degrades, Container: c.Name, Fields: []string{limitField(path, Memory)}})
		}
		if c.SecurityContext != nil && ptr.Deref(c.SecurityContext.Privileged, false) {
			privileged := cause.Cause{Rule: cause.GPUPodPrivileged, Container: c.Name, Fields: []string{path + ".securityContext.privileged"}}
			// Earlier versions pass over a privileged container, which matters only if it is the one that wants cards.
			if d.cards == 0 {
				privileged = privileged.Doubted(recent)
			}
			causes = append(causes, privileged)
		}
		if percent := c.Resources.Limits[Percentage]; percent.Value() > 100 {
			tooHigh := cause.Cause{Rule: cause.GPUPercentageTooHigh, Container: c.Name, Detail: fmt.Sprint(percent.Value()), Fields: []string{limitField(path, Percentage)}}
			causes = append(causes, tooHigh.Doubted(recent))
		}
	}
	if pod.Spec.NodeName != "" {
		causes = append(causes, cause.Cause{Rule: cause.GPUPodNamesNode, Fields: []string{"spec.nodeName"}})
	}
	return causes
}

func limitField(container string, name corev1.ResourceName) string {
	return fmt.Sprintf("%s.resources.limits[%s]", container, name)
}
