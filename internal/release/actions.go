package release

import (
	"bytes"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/kube"
	v1 "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/diagnose"
)

func (a *attempt) act() error {
	switch {
	case a.Verb == Uninstall:
		return a.uninstall()
	case a.Verb == Rollback, a.Verb == Resume:
		return a.rollback()
	case a.records.resumed != nil:
		return a.replay(a.records.resumed)
	case a.Verb == Stop:
		return a.stop()
	}
	a.limitRendering()
	loaded, err := loader.LoadArchive(bytes.NewReader(a.Chart))
	if err != nil {
		return err
	}
	return a.deploy(loaded, a.Values)
}

func (a *attempt) deploy(c *chart.Chart, values map[string]any) error {
	if len(a.before) == 0 {
		install := newInstall(a.helm, a.Verb.Options())
		install.ReleaseName, install.Namespace = a.Name, a.Namespace
		_, err := install.Run(c, values)
		return err
	}
	upgrade := newUpgrade(a.helm, a.Verb.Options())
	upgrade.Namespace = a.Namespace
	if a.Verb == Stop {
		upgrade.Description = diagnose.StoppedDescription
	}
	upgrade.ForceConflicts = upgrade.ForceConflicts && serverSide(a.before[len(a.before)-1])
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

func (a *attempt) stop() (err error) {
	i := slices.IndexFunc(a.before, func(r *v1.Release) bool { return r.Version == a.From })
	if i < 0 {
		return fmt.Errorf("the cluster has no record of revision %d", a.From)
	}
	stopped := *a.before[i]
	if stopped.Manifest, err = a.stoppedManifest(stopped.Manifest); err != nil {
		return err
	}
	return a.replay(&stopped)
}

func (a *attempt) rollback() error {
	rollback := newRollback(a.helm, a.Verb.Options())
	rollback.Version = a.From
	rollback.ForceConflicts = rollback.ForceConflicts && slices.ContainsFunc(a.before, func(r *v1.Release) bool { return r.Version == a.From && serverSide(r) })
	return rollback.Run(a.Name)
}

func (a *attempt) uninstall() error {
	a.report(Report{Phase: Removing})
	if err := a.claims.guard(nil); err != nil {
		return err
	}
	if err := a.resumeOtherScalers(); err != nil {
		return err
	}
	uninstall := action.NewUninstall(a.helm)
	uninstall.WaitStrategy, uninstall.Timeout, uninstall.DisableHooks = kube.StatusWatcherStrategy, helmTimeout, a.SkipHooks
	// So that the quota is free when the instance is gone.
	uninstall.DeletionPropagation = "foreground"
	_, err := uninstall.Run(a.Name)
	return err
}
