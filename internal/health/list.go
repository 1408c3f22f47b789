package health

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
)

// scanSize is how many rows are read at once in search of those with one state.
const scanSize = 500

// List is instance.Views.List with each instance's health. The database cannot filter by that, so rows are read until the page is full.
func (t *Tracker) List(ctx context.Context, workspace string, filter instance.Filter, page db.Page) (db.List[instance.InstanceSummary], error) {
	if filter.Health == "" {
		return t.page(ctx, workspace, filter, page)
	}
	var found []instance.InstanceSummary
	for scan := (db.Page{After: page.After, Limit: scanSize}); ; {
		rows, err := t.page(ctx, workspace, filter, scan)
		found = append(found, slices.DeleteFunc(rows.Items, func(i instance.InstanceSummary) bool { return i.Health.State != filter.Health })...)
		if scan.After = rows.Next; err != nil || rows.Next == "" || len(found) >= page.Fetch() {
			return db.Cut(page, found, func(i instance.InstanceSummary) string { return i.Name }), err
		}
	}
}

func (t *Tracker) page(ctx context.Context, workspace string, filter instance.Filter, page db.Page) (db.List[instance.InstanceSummary], error) {
	list, err := instance.Views{Store: t.roster.Store}.List(ctx, workspace, filter, page)
	items := make([]*instance.InstanceSummary, len(list.Items))
	for i := range items {
		items[i] = &list.Items[i]
	}
	t.Fill(ctx, items...)
	return list, err
}
