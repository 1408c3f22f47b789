package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/berth-sh/berth/internal/db"
)

// How long one registry can hold up the others: at first, and while it is late.
const (
	searchTimeout = 5 * time.Second
	lateTimeout   = 200 * time.Millisecond
)

// Search narrows the list of charts. An empty field matches everything.
type Search struct {
	Registry    string `query:"registry"`
	Text        string `query:"search" maxLength:"100" doc:"Words of the name or the description, in any order"`
	WithPresets bool   `query:"withPresets" doc:"Only the charts that have presets. No registry is asked, so they come with no version or description"`
}

// finds is true if the chart has every word. Case does not count, and hyphens and underscores are spaces.
func (s Search) finds(chart Chart) bool {
	text := strings.ToLower(chart.Chart + " " + strings.Join(words(chart.Name), "") + " " + chart.Description)
	return !slices.ContainsFunc(words(s.Text), func(word string) bool { return !strings.Contains(text, word) })
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == '-' || r == '_' || unicode.IsSpace(r) })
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
	switch {
	case search.WithPresets:
		charts, err = c.chartsWithPresets(ctx, search.Registry)
	case search.Registry != "":
		charts, err = c.chartsOf(ctx, search.Registry)
	default:
		charts, list.Unreachable, err = c.everyChart(ctx)
	}
	charts = slices.DeleteFunc(charts, func(chart Chart) bool {
		return chart.Chart <= page.After || !search.finds(chart)
	})
	slices.SortFunc(charts, func(a, b Chart) int { return cmp.Compare(a.Chart, b.Chart) })
	list.List = db.Cut(page, charts, func(chart Chart) string { return chart.Chart })
	return list, err
}

func (c *Catalog) everyChart(ctx context.Context) ([]Chart, []UnreachableRegistry, error) {
	names, err := db.All(ctx, c.db, db.Column[string], `SELECT name FROM registries ORDER BY name`)
	charts, errs := make([][]Chart, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() { charts[i], errs[i] = c.chartsInTime(ctx, name) })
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
	return from.namedCharts(ctx)
}

func (c *Catalog) chartsInTime(ctx context.Context, registry string) ([]Chart, error) {
	from, err := c.connect(ctx, registry)
	if err != nil {
		return nil, err
	}
	timeout := searchTimeout
	if from.late.Load() {
		timeout = lateTimeout
	}
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	charts, err := from.namedCharts(waiting)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil && from.late.CompareAndSwap(false, true) {
		go func() {
			defer from.late.Store(false)
			_, _ = from.charts(context.WithoutCancel(ctx)) // It only waits for the listing, which goes on loading.
		}()
	}
	return charts, err
}

func (c *connection) namedCharts(ctx context.Context) ([]Chart, error) {
	charts, err := c.charts(ctx)
	if err != nil {
		return nil, failure(c.name, err)
	}
	for i := range charts {
		charts[i].Chart = c.name + "/" + charts[i].Name
	}
	return charts, nil
}
