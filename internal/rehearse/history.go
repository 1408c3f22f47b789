package rehearse

import (
	"cmp"
	"fmt"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// history is what Helm has stored of a release. It is read once, however often the rehearsal is played.
type history struct {
	revisions helmhistory.History
	// base is the revision that an upgrade or a rollback starts from, and manifest its objects. An install has none.
	base     *release.Release
	manifest []*unstructured.Unstructured
	// lastRan are the objects of the last revision that ran, or else of the last. They and leftovers,
	// the objects of the other revisions since then, are read only under Options.KeepClaims.
	lastRan, leftovers []*unstructured.Unstructured
	// outlined says that the manifest only names its objects.
	outlined bool
	// method is how the revision that decides it was applied.
	method     string
	unreadable error
}

func readHistory(snap *snapshot.Snapshot, d Deployment) (h history) {
	if d.Release == "" {
		return h
	}
	if h.revisions = snap.History(d.Namespace, d.Release); h.installs() {
		return h
	}
	base := h.revisions.Base()
	if d.RollbackTo > 0 {
		base = h.revisions.Last()
	}
	decisive := cmp.Or(h.revisions.Find(d.RollbackTo), h.revisions.Last())
	if h.base, h.unreadable = base.Open(); h.unreadable != nil {
		return h
	}
	h.method, h.outlined = h.base.ApplyMethod, base.Outlined()
	if decisive.Number != base.Number {
		if stored, err := decisive.Open(); err == nil {
			h.method = stored.ApplyMethod
		}
	}
	h.manifest = parseManifest(h.base.Manifest)
	if d.Options.KeepClaims {
		h.readFailed()
	}
	return h
}

func (h *history) readFailed() {
	ran := h.revisions.Base()
	for _, revision := range h.revisions {
		if revision.Number < ran.Number && ran.Status == common.StatusDeployed {
			continue
		}
		objects := h.manifest
		if revision.Number != h.base.Version {
			stored, err := revision.Open()
			if err != nil {
				continue
			}
			objects = parseManifest(stored.Manifest)
			h.leftovers = append(h.leftovers, objects...)
		}
		if revision.Number == ran.Number {
			h.lastRan = objects
		}
	}
}

// parseManifest reads what Helm has parsed before.
func parseManifest(manifest string) (objects []*unstructured.Unstructured) {
	documents, _ := snapshot.ParseManifest(manifest)
	for _, document := range documents {
		objects = append(objects, document.Unstructured)
	}
	return objects
}

func (h history) installs() bool { return !h.revisions.Installed() }

func (p *play) serverSide() bool {
	if p.Options.ServerSide == "true" || p.Options.ServerSide == "false" {
		return p.Options.ServerSide == "true"
	}
	return p.installs() || p.method == string(release.ApplyMethodServerSideApply)
}

const uninstallDeletes = "which deletes its history, and its objects with the data of its PersistentVolumeClaims"

// checkHistory reports a stored release that Helm refuses to go on from.
func (p *play) checkHistory() {
	if !p.api.Knows(snapshot.Secret, p.Namespace) {
		p.api.Skip(shim.Gap("the release's history", p.cluster.Snapshot.Gap(snapshot.Secret).Why))
	}
	if p.installs() {
		return
	}
	last := p.revisions.Last()
	f := report.Finding{Code: "upgrade/release-state", Severity: report.Error}
	deployed := p.revisions.Deployed().Number
	switch {
	case p.unreadable != nil:
		f.Message, f.Notes = fmt.Sprintf("Helm cannot read the stored release %s", p.Release), []string{p.unreadable.Error()}
		f.Help = "restore the record from a backup; deleting it loses that revision with its values, and Helm then no longer removes the objects that only it held"
	case p.RollbackTo > 0:
		return
	case last.Status.IsPending():
		f.Code = "upgrade/release-pending"
		f.Message = fmt.Sprintf("revision %d of release %s is %s, so Helm refuses another operation", last.Number, p.Release, last.Status)
		f.Help = fmt.Sprintf("wait for that operation; if it was killed, run helm uninstall %s, %s", p.Release, uninstallDeletes)
		if deployed > 0 {
			f.Help = fmt.Sprintf("wait for that operation; if it was killed, run helm rollback %s %d", p.Release, deployed)
		}
	case deployed == 0 && last.Status != common.StatusFailed && last.Status != common.StatusSuperseded:
		f.Message = fmt.Sprintf("release %s is %s and has no deployed revision to upgrade", p.Release, last.Status)
		f.Help = fmt.Sprintf("finish removing it with helm uninstall %s, %s", p.Release, uninstallDeletes)
	default:
		return
	}
	p.report(f)
}

// previousObjects resolves the base revision's objects, as Helm must before it can compare them.
func (p *play) previousObjects() map[identity]*unstructured.Unstructured {
	previous := map[identity]*unstructured.Unstructured{}
	for _, object := range p.manifest {
		if resolved := p.api.Resolve(object).Object; resolved != nil {
			previous[identify(resolved)] = resolved
			continue
		}
		p.report(report.Finding{
			Code: "upgrade/stored-kind", Severity: report.Error,
			Message: fmt.Sprintf("revision %d holds %s %s as %s, which the cluster no longer serves", p.base.Version, object.GetKind(), object.GetName(), object.GetAPIVersion()),
			Help:    "rewrite the stored manifest with the mapkubeapis plugin, or install the missing definition again",
		})
	}
	return previous
}
