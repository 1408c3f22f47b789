package diagnose

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/report"
)

const unboundCode = "run/claim-unbound"

// claim is one that the release declares or that its pods mount.
type claim struct {
	*corev1.PersistentVolumeClaim
	// source is the claim's declaration, or else the workload that mounts it.
	source  declared
	mounted bool
}

func (o *observation) releaseClaims() []claim {
	var all []claim
	for _, live := range o.claims {
		c := claim{PersistentVolumeClaim: live}
		for _, w := range o.workloads {
			if w.namespace == live.Namespace && slices.ContainsFunc(w.allPods(), func(pod *corev1.Pod) bool { return mounts(pod, live.Name) }) {
				c.source, c.mounted = w.declared, true
			}
		}
		for _, d := range o.objects {
			if d.is("PersistentVolumeClaim") && d.namespace == live.Namespace && d.GetName() == live.Name {
				c.source = d
			}
		}
		if c.source.Unstructured != nil {
			all = append(all, c)
		}
	}
	return all
}

func mounts(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == name ||
			volume.Ephemeral != nil && pod.Name+"-"+volume.Name == name
	})
}

// claimEvent is the latest word on a claim. "Waiting for the provisioner" repeats between its failures, so it comes last.
func (o *observation) claimEvent(c *corev1.PersistentVolumeClaim) (reason, message string) {
	for _, reasons := range [][]string{{"ProvisioningFailed", "FailedBinding"}, {"ExternalProvisioning", "Provisioning"}, {"WaitForFirstConsumer", "WaitForPodScheduled"}} {
		if event := o.event(c.UID, reasons...); event != nil {
			return event.Reason, event.Message
		}
	}
	return "", ""
}

// waitsForClaim reports whether a claim is why the pod has no node, and not the other way round.
func (o *observation) waitsForClaim(pod *corev1.Pod) bool {
	return slices.ContainsFunc(o.claims, func(c *corev1.PersistentVolumeClaim) bool {
		reason, _ := o.claimEvent(c)
		return c.Namespace == pod.Namespace && mounts(pod, c.Name) && c.Status.Phase != corev1.ClaimBound && !strings.HasPrefix(reason, "WaitFor")
	})
}

func (a *assessment) assessClaim(c claim) {
	if c.Status.Phase == corev1.ClaimBound {
		return
	}
	reason, message := a.claimEvent(c.PersistentVolumeClaim)
	p := problem{Finding: c.source.finding(unboundCode, report.Error, fmt.Sprintf("the claim %s has no volume", c.Name)), at: c.CreationTimestamp.Time}
	p.Notes, p.Help = []string{message}, "choose a storage class that the cluster has; a claim's class cannot be changed, so delete the claim first: it is unbound, and holds no data yet"
	switch {
	case reason == "FailedBinding", reason == "ProvisioningFailed" && strings.Contains(message, "storageclass") && strings.Contains(message, "not found"):
		p.outlook = needsChange
	case c.Status.Phase == corev1.ClaimLost:
		p.Notes, p.Help = []string{"its volume " + c.Spec.VolumeName + " is gone"}, "tell the cluster's admin"
	case reason == "ProvisioningFailed":
		p.Help = "the provisioner tries again; if it goes on failing, tell the cluster's admin"
	case !strings.HasPrefix(reason, "WaitFor"):
		a.doing("a volume is being made for the claim %s", c.Name)
		return
	case c.mounted || !a.workloadsDone():
		return // Its pod tells why it waits.
	default:
		p.Severity, p.outlook = report.Warning, needsChange
		p.Help = "no pod mounts it, and a deployment waits for every claim: leave it out, or use a class that binds at once"
	}
	a.add(p)
}

func (o *observation) workloadsDone() bool {
	return !slices.ContainsFunc(o.workloads, func(w *workload) bool { return w.awaited() && !w.Done })
}
