package apiserver

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// checkNamespace is the NamespaceLifecycle plugin.
func (r *request) checkNamespace() bool {
	if r.at.namespace == "" || r.old != nil {
		return true
	}
	namespace := Get[corev1.Namespace](r.Server, "", r.at.namespace)
	switch {
	case namespace == nil && r.needs(snapshot.Namespace, ""):
		r.add(report.Finding{
			Code: "reference/missing-namespace", Fields: []string{"metadata.namespace"},
			Message: fmt.Sprintf("%s goes into namespace %s, which does not exist", r.subject, r.at.namespace),
			Help:    "create the namespace first, or name one that exists",
		})
	case namespace != nil && namespace.Status.Phase == corev1.NamespaceTerminating:
		r.add(report.Finding{
			Code: "reference/namespace-terminating", Fields: []string{"metadata.namespace"},
			Message: fmt.Sprintf("%s goes into namespace %s, which is being deleted", r.subject, r.at.namespace),
			Help:    "wait until the namespace is gone, and create it again",
		})
	default:
		return true
	}
	return false
}
