package apiserver

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Namespace is that of the release.
func (s *Server) Namespace() string { return s.namespace }

// checkNamespace is the NamespaceLifecycle plugin.
func (r *request) checkNamespace() bool {
	if r.at.namespace == "" || r.old != nil {
		return true
	}
	namespace := Get[corev1.Namespace](r.Server, "", r.at.namespace)
	related := key{name: r.at.namespace}.ref(snapshot.Namespace)
	switch {
	case namespace == nil && r.Needs(snapshot.Namespace, ""):
		r.add(cause.Cause{Rule: cause.MissingNamespace, Related: related, Fields: []string{"metadata.namespace"}})
	case namespace != nil && namespace.Status.Phase == corev1.NamespaceTerminating:
		r.add(cause.Cause{Rule: cause.NamespaceTerminating, Related: related, Fields: []string{"metadata.namespace"}})
	default:
		return true
	}
	return false
}
