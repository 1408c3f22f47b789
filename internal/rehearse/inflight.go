package rehearse

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/snapshot"
)

// hold plays a deployment that has been accepted, and that the snapshot may show in part or in whole.
func (r rehearsal) hold(cluster controllers.Cluster, d Deployment) error {
	if d.Namespace != r.deployment.Namespace {
		// It shares only the nodes, and what is unknown about its namespace must not reach the report.
		cluster.API = apiserver.New(r.snapshot).Fork(r.snapshot, d.Namespace)
	}
	if !r.snapshot.Knows(snapshot.Pod, d.Namespace) {
		// Its pods cannot be adopted, so they make way for their stand-ins.
		for _, pod := range cluster.Scheduler.PodsOf(d.Namespace) {
			if slices.ContainsFunc(d.Objects, func(o Object) bool { return makes(o, pod) }) {
				cluster.Scheduler.Vacate(pod)
			}
		}
	}
	d.Options.TakeOwnership, d.Options.ForceConflicts = true, !d.Options.ForceReplace
	p := newPlay(r.ctx, cluster, d, readHistory(r.snapshot, d), controllers.Order{})
	p.held, p.cluster.InFlight = true, true
	p.deploy()
	return p.cluster.Err()
}

func makes(object Object, pod *corev1.Pod) bool {
	kind, name := "Pod", pod.Name
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		kind, name = owner.Kind, owner.Name
	}
	if hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" {
		kind, name = "Deployment", strings.TrimSuffix(name, "-"+hash)
	}
	return object.GetKind() == kind && object.GetName() == name
}
