package helmsync

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// outsider is what Berth keeps of a revision that it did not make.
type outsider struct {
	op      *instance.OperationRecord
	origins []instance.EffectiveValue
}

// outsiderOf takes chart for the place of the revision's chart if their names agree.
func outsiderOf(chart string, revision *helm.Release) (outsider, error) {
	if !withinLimits(revision.Config) {
		return outsider{}, unreadable{fault.Conflict.Errorf("revision %d was made outside Berth with values beyond Berth's limits: remove it with Helm, or forget the instance", revision.Version)}
	}
	when := revision.Info.LastDeployed
	op := &instance.OperationRecord{
		Operation: instance.Operation{ID: db.NewID(), Kind: instance.Adopt, Actor: instance.HelmActor, State: instance.Succeeded, CreatedAt: when, FinishedAt: &when},
		Revision:  revision.Version, Notes: revision.Info.Notes,
		Content: instance.Content{Chart: chart, Version: instance.Storable(revision.Chart.Metadata.Version), Values: revision.Config},
	}
	if name := revision.Chart.Metadata.Name; path.Base(chart) != name {
		op.Content.Chart = path.Base(instance.Storable(name))
	}
	if status := revision.Info.Status; status == common.StatusFailed || status == common.StatusUnknown {
		op.State, op.Cause = instance.Unsuccessful, instance.Storable(revision.Info.Description)
	}
	if !withinLimits(revision.Chart.Values) {
		revision.Chart.Values = nil
	}
	return outsider{op, storedOrigins(revision)}, nil
}

// withinLimits measures a record, which any deployer can write, as a request's values are measured.
func withinLimits(tree map[string]any) bool {
	text, err := json.Marshal(tree)
	_, findings := values.Inputs{JSON: text}.Load()
	return err == nil && !slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Severity == report.Error })
}

func storedOrigins(revision *helm.Release) []instance.EffectiveValue {
	given := values.Stack{}.With(values.NewLayer(fmt.Sprintf("revision %d", revision.Version), revision.Config))
	defaults := values.Defaults(revision.Chart.Metadata.Name+"/values.yaml", nil, revision.Chart.Values, "")
	return instance.OriginsOf(given.Resolve(values.Merge(revision.Chart.Values, revision.Config), []*values.Layer{defaults}))
}

// ErrUnreadable marks the error for a revision that Berth cannot take up. The instance can still be stopped.
var ErrUnreadable = errors.New("a revision cannot be read")

type unreadable struct{ error }

func (u unreadable) Unwrap() []error { return []error{u.error, ErrUnreadable} }
