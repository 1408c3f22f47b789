package instance

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// History returns an instance's revisions, newest first, as the caller may see them.
func (s Views) History(ctx context.Context, ref Ref, page db.Page) (db.List[Revision], error) {
	r, err := s.Instances.Find(ctx, ref)
	if err != nil {
		return db.List[Revision]{}, err
	}
	made, err := s.Operations.Revisions(ctx, r.ID)
	if err != nil {
		return db.List[Revision]{}, err
	}
	after, _ := strconv.Atoi(page.After)
	var history []Revision
	for i, op := range made {
		if after > 0 && op.Revision >= after {
			continue
		}
		revision := revisionOf(made, i)
		if i == 0 && r.Status == Uninstalled {
			revision.Status = string(Uninstalled)
		}
		if !SeesValues(ctx) {
			revision = revision.forViewer()
		}
		history = append(history, revision)
	}
	return db.Cut(page, history, func(r Revision) string { return strconv.Itoa(r.Revision) }), nil
}

func revisionOf(made []*OperationRecord, i int) Revision {
	op := made[i]
	revision := Revision{
		Revision: op.Revision, Status: string(op.Status()), Operation: op.Operation,
		Chart: op.Content.Chart, Version: op.Content.Version, Digest: op.Content.Digest,
		Values: values.Clone(op.Content.Values), ValuesYAML: op.Content.ValuesYAML, Changes: []report.ValueChange{},
	}
	if op.Succeeded() && slices.ContainsFunc(made[:i], (*OperationRecord).Succeeded) {
		revision.Status = "superseded"
	}
	if op.Kind == Rollback || op.Kind == Resume {
		revision.RollbackTo = op.From
	}
	var before map[string]any
	if i+1 < len(made) {
		before = made[i+1].Content.Values
		revision.Changes = concealed(changes(before, op.Content.Values), made)
	}
	if op.Content.Report != nil {
		revision.Diff = conceal.StoredDiff(op.Content.Report.Diff, op.Content.Values, before)
	}
	return revision
}

func changes(before, after map[string]any) []report.ValueChange {
	changed, listed := []report.ValueChange{}, map[string]bool{}
	shownBefore, shownAfter := conceal.Masked(before), conceal.Masked(after)
	for _, tree := range []map[string]any{after, before} {
		for path := range values.Settings(tree) {
			old, was := path.Get(before)
			current, is := path.Get(after)
			if (was != is || !values.Equal(old, current)) && !listed[path.String()] {
				listed[path.String()] = true
				changed = append(changed, report.ValueChange{Path: path.String(), Before: shown(path, shownBefore, old), After: shown(path, shownAfter, current)})
			}
		}
	}
	return changed
}

// shown hides a value whose key calls it a credential.
func shown(path values.Path, tree map[string]any, value any) any {
	if value == nil {
		return nil
	}
	return values.Stack{}.Resolve(tree, nil).Cite(path).Value
}

// concealed hides the values that some revision's check saw flow into a Secret.
func concealed(changed []report.ValueChange, made []*OperationRecord) []report.ValueChange {
	var secret []report.ValueChange
	for _, op := range made {
		if op.Content.Report != nil && op.Content.Report.Diff != nil {
			secret = append(secret, op.Content.Report.Diff.Values...)
		}
	}
	secret = slices.DeleteFunc(secret, func(c report.ValueChange) bool {
		return !strings.Contains(fmt.Sprint(c.Before, c.After), report.Hidden)
	})
	for i, change := range changed {
		if slices.ContainsFunc(secret, func(c report.ValueChange) bool {
			return c.Path == change.Path || strings.HasPrefix(c.Path, change.Path+"[")
		}) {
			changed[i] = changeForViewer(change)
		}
	}
	return changed
}
