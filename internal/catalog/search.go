package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/db"
)

// searchTimeout is how long one registry can hold up the others. Its listing goes on loading for the next search.
const searchTimeout = 5 * time.Second

// Search narrows the list of charts. An empty field matches everything.
type Search struct {
	Registry string `query:"registry"`
	Text     string `query:"search" maxLength:"100" doc:"Part of the name or the description"`
}

// ChartList is a page of charts.
type ChartList struct {
	db.List[Chart]
	Unreachable []UnreachableRegistry `json:"unreachable" doc:"Registries whose charts are missing from the list"`
}

// UnreachableRegistry is a registry that could not be listed.
type UnreachableRegistry struct {
	Registry string `json:"registry"`
	Problem  string `json:"problem"`
}

// Charts lists charts by name. A registry that fails is an error only if the search names it.
func (c *Catalog) Charts(ctx context.Context, search Search, page db.Page) (list ChartList, err error) {
	var charts []Chart
	list.Unreachable = []UnreachableRegistry{}
	if search.Registry != "" {
		charts, err = c.chartsOf(ctx, search.Registry)
	} else {
		charts, list.Unreachable, err = c.everyChart(ctx)
	}
	charts = slices.DeleteFunc(charts, func(chart Chart) bool {
		return chart.Chart <= page.After || !strings.Contains(strings.ToLower(chart.Chart+" "+chart.Description), strings.ToLower(search.Text))
	})
	slices.SortFunc(charts, func(a, b Chart) int { return cmp.Compare(a.Chart, b.Chart) })
	list.List = db.Cut(page, charts, func(chart Chart) string { return chart.Chart })
	return list, err
}

func (c *Catalog) everyChart(ctx context.Context) ([]Chart, []UnreachableRegistry, error) {
	names, err := db.All(ctx, c.db, db.Column[string], `SELECT name FROM registries ORDER BY name`)
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	charts, errs := make([][]Chart, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() { charts[i], errs[i] = c.chartsOf(ctx, name) })
	}
	group.Wait()
	unreachable := []UnreachableRegistry{}
	for i, err := range errs {
		if err != nil {
			unreachable = append(unreachable, UnreachableRegistry{names[i], err.Error()})
		}
	}
	return slices.Concat(charts...), unreachable, err
}

func (c *Catalog) chartsOf(ctx context.Context, registry string) ([]Chart, error) {
	from, err := c.connect(ctx, registry)
	if err != nil {
		return nil, err
	}
	charts, err := from.charts(ctx)
	if err != nil {
		return nil, failure(registry, err)
	}
	for i := range charts {
		charts[i].Chart = registry + "/" + charts[i].Name
	}
	return charts, nil
}
