package chaos

import (
	"cmp"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/instance"
)

// healthAge is how far behind the cluster a health may be that does not call itself stale.
const healthAge = 10 * time.Second

type health struct {
	State       instance.HealthState
	Pods, Ready int
}

func (m model) health() health {
	switch {
	case m.count == gone:
		return health{State: instance.Missing}
	case m.stopped():
		return health{State: instance.HealthStopped}
	case m.count == 0:
		return health{State: instance.Degraded}
	}
	return health{State: instance.Healthy, Pods: m.count, Ready: m.count}
}

// verifyHealth waits until the cluster shows what the model says. From then on, health must agree, or be older than that, or say that it is stale.
func (u *user) verifyHealth() error {
	want, shown := u.health(), health{}
	var since time.Time
	var reported instance.Health
	for start := time.Now(); time.Since(start) < stuck; time.Sleep(100 * time.Millisecond) {
		asked := time.Now()
		current, found, err := u.instance()
		if !found {
			return err
		}
		if reported = current.Health; !reported.Stale && asked.Sub(reported.CheckedAt) > healthAge {
			return fmt.Errorf("health is %s old, and not stale: %+v", asked.Sub(reported.CheckedAt), reported)
		}
		if shown, err = u.clusterHealth(); err != nil || shown != want {
			since = time.Time{}
			continue
		}
		since = cmp.Or(since, time.Now())
		switch {
		case reported.Stale:
		case want == health{reported.State, reported.Pods, reported.Ready}:
			return nil
		case asked.Sub(since) > healthAge:
			return fmt.Errorf("the cluster has been %+v for %s, and health is %+v", want, asked.Sub(since), reported)
		}
	}
	return fmt.Errorf("want %+v; the cluster shows %+v, and health is %+v", want, shown, reported)
}

// clusterHealth reads the Deployment and its pods. It cannot tell a stop from a scale to zero, so the model does.
func (u *user) clusterHealth() (shown health, _ error) {
	pods, err := u.cluster.Client.CoreV1().Pods(u.workspace.Name).List(u.t.Context(), metav1.ListOptions{LabelSelector: "app=" + u.name})
	if err != nil {
		return shown, err
	}
	for _, pod := range pods.Items {
		if shown.Pods++; podutil.IsPodReady(&pod) {
			shown.Ready++
		}
	}
	switch deployment, err := u.cluster.Client.AppsV1().Deployments(u.workspace.Name).Get(u.t.Context(), u.name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		shown.State = instance.Missing
	case err != nil:
		return shown, err
	case deployment.Status.ObservedGeneration != deployment.Generation || deployment.Status.ReadyReplicas != *deployment.Spec.Replicas:
		shown.State = instance.Progressing
	case *deployment.Spec.Replicas > 0:
		shown.State = instance.Healthy
	case u.stopped():
		shown.State = instance.HealthStopped
	default:
		shown.State = instance.Degraded
	}
	return shown, nil
}
