package gpu

import (
	"fmt"

	"github.com/berth-sh/berth/internal/snapshot"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// Objection is why a pod that asks for cards does not get past HAMi's webhook.
type Objection struct {
	Why, Field, Help string
	// Recent says that only v2.10 and later object.
	Recent bool
}

// Objections are those of HAMi's webhook to a pod that asks for cards.
func Objections(pod *corev1.Pod) (objections []Objection) {
	for path, c := range snapshot.Containers(&pod.Spec) {
		if c.SecurityContext != nil && ptr.Deref(c.SecurityContext.Privileged, false) {
			// Earlier versions pass over a privileged container, which matters only if it is the one that wants cards.
			objections = append(objections, Objection{
				Why: fmt.Sprintf("container %s is privileged", c.Name), Field: path + ".securityContext.privileged",
				Help: "run it without privileges", Recent: demandOf(*c).Cards == 0,
			})
		}
		if percent := c.Resources.Limits[Percentage]; percent.Value() > 100 {
			objections = append(objections, Objection{
				Why: fmt.Sprintf("container %s asks for %s%% of a card's memory", c.Name, &percent), Field: fmt.Sprintf("%s.resources.limits[%s]", path, Percentage),
				Help: "ask for at most 100, and for more cards if one is too small", Recent: true,
			})
		}
	}
	if pod.Spec.NodeName != "" {
		objections = append(objections, Objection{Why: "it names its node", Field: "spec.nodeName", Help: "choose the node with a node selector"})
	}
	return objections
}

// StateCounts gives one card to each container that asks only for a share, as the webhook does before a quota counts the pod.
func StateCounts(pod *corev1.Pod) {
	for _, c := range snapshot.Containers(&pod.Spec) {
		if _, stated := c.Resources.Limits[Count]; !stated && demandOf(*c).Cards > 0 {
			c.Resources.Limits[Count] = *resource.NewQuantity(1, resource.DecimalSI)
		}
	}
}
