package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// stillness is how long a release with warning events may stand still before it counts as stuck.
// Simulated pods start within a second, so this spares most of Helm's timeout.
const stillness = 25 * time.Second

func (b bench) stopWhenStill(ctx context.Context, namespace string, stop func()) {
	last, since := "", time.Now()
	for ctx.Err() == nil {
		time.Sleep(3 * time.Second)
		// Until Helm has written its record, a Secret, there is nothing to list and the clock does not run.
		if state := b.versions(ctx, namespace); state == "" || state != last {
			last, since = state, time.Now()
		} else if time.Since(since) > stillness && b.warnings(ctx, namespace) != "" {
			stop()
		}
	}
}

// versions changes whenever a deployment makes progress. It is empty if the namespace cannot be read.
func (b bench) versions(ctx context.Context, namespace string) string {
	var state strings.Builder
	for _, resource := range []string{"pods", "persistentvolumeclaims", "secrets", "services"} {
		list, err := b.metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return ""
		}
		for _, item := range list.Items {
			fmt.Fprintln(&state, item.ResourceVersion)
		}
	}
	return state.String()
}

// warnings is empty if the namespace has no warning events, or they cannot be read.
func (b bench) warnings(ctx context.Context, namespace string) string {
	events, err := b.client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
	if err != nil {
		return ""
	}
	var text strings.Builder
	for _, event := range events.Items {
		fmt.Fprintf(&text, "\n%s: %s", event.InvolvedObject.Name, event.Message)
	}
	return text.String()
}
