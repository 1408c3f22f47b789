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
func (s *Instances) History(ctx context.Context, ref Ref, page db.Page) (db.List[Revision], error) {
	r, err := s.find(ctx, ref)
	if err != nil {
		return db.List[Revision]{}, err
	}
	made, err := s.revisions(ctx, r)
	if err != nil {
		return db.List[Revision]{}, err
	}
	after, _ := strconv.Atoi(page.After)
	var history []Revision
	for i, op := range made {
		if after > 0 && op.revision >= after {
			continue
		}
		revision := revisionOf(made, i)
		if !seesValues(ctx) {
			revision = revision.forViewer()
		}
		history = append(history, revision)
	}
	return db.Cut(page, history, func(r Revision) string { return strconv.Itoa(r.Revision) }), nil
}

func revisionOf(made []*operation, i int) Revision {
	op := made[i]
	revision := Revision{
		Revision: op.revision, Status: string(op.status()), Operation: op.Operation,
		Chart: op.content.Chart, Version: op.content.Version, Digest: op.content.Digest,
		Values: values.Clone(op.content.Values), ValuesYAML: op.content.ValuesYAML, Changes: []report.ValueChange{},
	}
	if op.succeeded() && slices.ContainsFunc(made[:i], (*operation).succeeded) {
		revision.Status = "superseded"
	}
	if op.Kind == Rollback || op.Kind == Resume {
		revision.RollbackTo = op.from
	}
	var before map[string]any
	if i+1 < len(made) {
		before = made[i+1].content.Values
		revision.Changes = concealed(changes(before, op.content.Values), made)
	}
	if op.content.Report != nil {
		revision.Diff = conceal.StoredDiff(op.content.Report.Diff, op.content.Values, before)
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
func concealed(changed []report.ValueChange, made []*operation) []report.ValueChange {
	var secret []report.ValueChange
	for _, op := range made {
		if op.content.Report != nil && op.content.Report.Diff != nil {
			secret = append(secret, op.content.Report.Diff.Values...)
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
