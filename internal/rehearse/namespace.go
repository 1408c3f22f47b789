package rehearse

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// checkNamespace reports whether there is any point in going on. Helm stores its record
// first, so a Namespace among the chart's own objects comes too late.
func (p *play) checkNamespace() bool {
	ref := cause.Ref{Kind: snapshot.Namespace, Name: p.Namespace}
	switch namespace := apiserver.Get[corev1.Namespace](p.api, "", p.Namespace); {
	case namespace != nil && namespace.Status.Phase == corev1.NamespaceTerminating:
		p.report(cause.Cause{Rule: cause.ReleaseNamespaceTerminating, Related: ref})
		return false
	case namespace != nil || !p.api.Knows(snapshot.Namespace, ""):
		return true
	case !p.Options.CreateNamespace:
		p.report(cause.Cause{Rule: cause.ReleaseNamespaceMissing, Related: ref})
	}
	result := p.api.CreateTyped(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace, Labels: map[string]string{"name": p.Namespace}}})
	p.report(result.Causes...)
	return !result.Refused()
}
