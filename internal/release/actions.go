package release

import (
	"bytes"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	v1 "helm.sh/helm/v4/pkg/release/v1"
)

func (a *attempt) act() error {
	switch {
	case a.Verb == Uninstall:
		return a.uninstall()
	case a.Verb == Rollback, a.Verb == Resume:
		return a.rollback()
	case a.records.resumed != nil:
		return a.replay(a.records.resumed)
	}
	a.limitRendering()
	loaded, err := loader.LoadArchive(bytes.NewReader(a.Chart))
	if err != nil {
		return err
	}
	return a.deploy(loaded, a.Values)
}

func (a *attempt) deploy(c *chart.Chart, values map[string]any) error {
	options := a.Verb.Options()
	// The first attempt has checked whose the objects are. Since then, a hook may have made one of the same name.
	options.TakeOwnership = options.TakeOwnership || a.records.resumed != nil
	if len(a.before) == 0 {
		install := newInstall(a.helm, options)
		install.ReleaseName, install.Namespace = a.Name, a.Namespace
		_, err := install.Run(c, values)
		return err
	}
	upgrade := newUpgrade(a.helm, options)
	upgrade.Namespace = a.Namespace
	_, err := upgrade.Run(a.Name, c, values)
	return err
}

// serverSide is false of a revision for which Helm refuses to force conflicts.
func serverSide(revision *v1.Release) bool {
	return revision.ApplyMethod == string(v1.ApplyMethodServerSideApply)
}

// replay deploys a stored manifest through a chart that only prints it. Rendering
// the real chart again could give a new random password to a database that has the old one.
func (a *attempt) replay(from *v1.Release) error {
	a.records.replayed = from
	return a.deploy(&chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: chart.APIVersionV2, Name: "replay", Version: "0.0.0"},
		Files:     []*common.File{{Name: "manifest", Data: []byte(from.Manifest)}},
		Templates: []*common.File{{Name: "templates/manifest.yaml", Data: []byte(`{{ .Files.Get "manifest" }}`)}},
	}, nil)
}

func (a *attempt) rollback() error {
	rollback := newRollback(a.helm, a.Verb.Options())
	rollback.Version = a.From
	rollback.ForceConflicts = rollback.ForceConflicts && slices.ContainsFunc(a.before, func(r *v1.Release) bool { return r.Version == a.From && serverSide(r) })
	return rollback.Run(a.Name)
}
