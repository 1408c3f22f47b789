package render

import (
	"bytes"
	"path"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/berth-sh/berth/internal/render/reads"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

func analyze(c *chart.Chart) *reads.Analysis {
	var charts []reads.Chart
	for _, m := range allCharts(c, nil) {
		one := reads.Chart{Mount: m.mount, Conditions: conditions(m.Chart), Templates: map[string]string{}, Expandable: reads.Expandable(m.Values)}
		for _, file := range m.Templates {
			one.Templates[path.Join(folder(m.mount), file.Name)] = string(file.Data)
		}
		for _, file := range m.Files {
			if bytes.Contains(file.Data, []byte("{{")) && !strings.HasPrefix(file.Name, "README") {
				one.Expandable = append(one.Expandable, string(file.Data))
			}
		}
		charts = append(charts, one)
	}
	return reads.Analyze(charts)
}

// conditions are the values that Helm itself reads, to switch subcharts.
func conditions(c *chart.Chart) [][]string {
	var paths [][]string
	for _, dependency := range c.Metadata.Dependencies {
		for condition := range strings.SplitSeq(dependency.Condition, ",") {
			paths = append(paths, strings.Split(strings.TrimSpace(condition), "."))
		}
		for _, tag := range dependency.Tags {
			paths = append(paths, []string{"tags", tag})
		}
	}
	return paths
}

func allDefaults(c *chart.Chart) map[string]any {
	var all map[string]any
	for _, m := range allCharts(c, nil) {
		all = values.Merge(all, pathOf(m.mount).With(nil, m.Values))
	}
	return all
}

// templates gives the text of the chart's templates and its subcharts', by path.
func (r *renderer) templates() map[string]string {
	texts := map[string]string{}
	for _, m := range allCharts(r.chart, nil) {
		for _, file := range m.Templates {
			texts[path.Join(folder(m.mount), file.Name)] = string(file.Data)
		}
	}
	return texts
}

func (r *renderer) named() []string {
	var names []string
	for _, path := range r.readers().Named(r.defaults()) {
		names = append(names, path.String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// valuesReadAt is the values that a failing action reads. A helper may serve several, of which the unset are to blame.
func (t *task) valuesReadAt(place report.Template, expression string) []values.Path {
	paths := t.readers().At(place.File, place.Line, expression, t.effective)
	unset := slices.DeleteFunc(slices.Clone(paths), func(p values.Path) bool {
		value, _ := p.Get(t.effective)
		return value != nil && value != ""
	})
	if len(unset) > 0 && !strings.HasPrefix(expression, "fail") {
		paths = unset
	}
	return paths[:min(len(paths), maxShown)]
}
