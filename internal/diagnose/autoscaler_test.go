package diagnose

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPodWaitsWhereverANodeMayCome(t *testing.T) {
	r := newRig(t)
	must(t, r.install(pods{container: "resources: {requests: {cpu: 9000}}"}.of("StatefulSet", "model", 1)))
	r.await("fails run/unschedulable")
	pod, err := r.client.CoreV1().Pods(r.namespace).Get(t.Context(), "model-0", metav1.GetOptions{})
	must(t, err)

	const never = 0
	for i, c := range []struct {
		autoscaled      bool
		reason, message string
		givesUp         time.Duration
	}{
		{givesUp: time.Minute},
		{autoscaled: true, givesUp: never},
		{reason: "TriggeredScaleUp", message: "pod triggered scale-up: [{gpu 0->1 (max: 4)}]", givesUp: never},
		{reason: "NotTriggerScaleUp", message: "pod didn't trigger scale-up: 1 Insufficient cpu, 1 in backoff after failed scale-up", givesUp: never},
		{reason: "NotTriggerScaleUp", message: "pod didn't trigger scale-up: 1 not ready for scale-up", givesUp: never},
		{autoscaled: true, reason: "NotTriggerScaleUp", message: "pod didn't trigger scale-up: 1 max node group size reached", givesUp: 20 * time.Second},
		{reason: "Nominated", message: "Pod should schedule on: nodeclaim/gpu-1", givesUp: never},
		{reason: "FailedScheduling", message: "Failed to schedule pod, no instance type has the required offering", givesUp: never},
		{autoscaled: true, reason: "FailedScheduling", message: "Failed to schedule pod, no instance type has enough resources", givesUp: 20 * time.Second},
	} {
		if c.reason != "" {
			// The newest event counts.
			_, err := r.client.CoreV1().Events(r.namespace).Create(t.Context(), &corev1.Event{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("word-", i)}, Reason: c.reason, Message: c.message, LastTimestamp: metav1.NewTime(time.Now().Add(time.Duration(i) * time.Minute)),
				InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			}, metav1.CreateOptions{})
			must(t, err)
		}
		look := r.look()
		look.Autoscaled = func(context.Context) bool { return c.autoscaled }
		if c.givesUp == never {
			if p := r.after(look, 5*time.Hour); p.Hopeless || p.Ready || p.Again > longestPause {
				t.Errorf("%+v: got %+v", c, p)
			}
		} else if early := r.after(look, c.givesUp-time.Second); early.Hopeless || early.Again > time.Second || !r.after(look, c.givesUp).Hopeless {
			t.Errorf("%+v: a second early, got %+v", c, early)
		}
	}
}
