package rehearse

import (
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

// storeRecord creates the object that holds the new revision, which counts against quotas like any other.
func (p *play) storeRecord() {
	kind := p.Options.RecordKind()
	if kind == "" {
		p.api.Skip(shim.Gap("the release's history", "HELM_DRIVER keeps it outside the cluster, so this was checked as an install"))
		return
	}
	if p.held && p.revisions.Last().Status.IsPending() {
		return
	}
	p.checkRecordSize()
	p.pruneHistory()
	number := p.revisions.Next()
	metadata := metav1.ObjectMeta{
		Name: helmhistory.RecordName(p.Release, number), Namespace: p.Namespace,
		Labels: helmhistory.RecordLabels(p.Release, number, common.StatusPendingInstall),
	}
	var record runtime.Object = &corev1.Secret{ObjectMeta: metadata, Type: "helm.sh/release.v1", Data: map[string][]byte{"release": nil}}
	if kind == "ConfigMap" {
		record = &corev1.ConfigMap{ObjectMeta: metadata, Data: map[string]string{"release": ""}}
	}
	for _, f := range errorsIn(shim.Findings(p.Namespace, p.api.CreateTyped(record).Causes)) {
		f.Fields, f.Notes = nil, append(f.Notes, "Helm stores each revision of a release in such a "+kind)
		if f.Code.Stage() == "quota" && len(p.revisions) > 1 {
			f.Help = fmt.Sprintf("pass --history-max %d, or %s", len(p.revisions), f.Help)
		}
		p.report(f)
	}
}

func (p *play) checkRecordSize() {
	if p.RecordSize <= corev1.MaxSecretSize {
		return
	}
	size := resource.NewQuantity(int64(p.RecordSize+1023)&^1023, resource.BinarySI).String()
	p.report(report.Finding{
		Code: "api/release-too-large", Severity: report.Error,
		Message:    fmt.Sprintf("Helm's record of release %s is %s, and the Secret that must hold it takes at most 1Mi", p.Release, size),
		Shortfalls: []report.Shortfall{{Holder: "Secret", Resource: "release size", Needed: size, Free: "1Mi"}},
		Notes:      []string{"the record holds the chart's files, its values and its manifest, compressed"},
		Help:       "list large files in .helmignore, or move large data out of the chart",
	})
}

// pruneHistory makes room for the new revision as --history-max does: oldest first, never the deployed one.
func (p *play) pruneHistory() {
	if p.Options.MaxHistory <= 0 || p.installs() {
		return
	}
	prunable := slices.DeleteFunc(slices.Clone(p.revisions), func(r helmhistory.Revision) bool { return r.Status == common.StatusDeployed })
	surplus := len(p.revisions) - (p.Options.MaxHistory - 1)
	for _, revision := range prunable[:max(0, min(surplus, len(prunable)))] {
		p.api.Delete(identify(revision.Record).kind, p.Namespace, revision.Record.GetName())
	}
}
