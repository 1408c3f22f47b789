package rehearse

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// checkNamespace reports whether there is any point in going on. Helm stores its record
// first, so a Namespace among the chart's own objects comes too late.
func (p *play) checkNamespace() bool {
	namespace := apiserver.Get[corev1.Namespace](p.api, "", p.Namespace)
	switch {
	case namespace != nil && namespace.Status.Phase == corev1.NamespaceTerminating:
		p.report(report.Finding{
			Code: "reference/namespace-terminating", Severity: report.Error,
			Message: fmt.Sprintf("namespace %s is being deleted", p.Namespace), Help: "wait until it is gone, and create it again",
		})
		return false
	case namespace != nil || !p.api.Knows(snapshot.Namespace, ""):
		return true
	case !p.Options.CreateNamespace:
		p.report(report.Finding{
			Code: "reference/missing-namespace", Severity: report.Error,
			Message: fmt.Sprintf("namespace %s does not exist", p.Namespace), Help: "create it first, or pass --create-namespace",
		})
	}
	result := p.api.CreateTyped(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace, Labels: map[string]string{"name": p.Namespace}}})
	p.report(shim.Findings(p.Namespace, result.Causes)...)
	return !result.Refused()
}
