package render

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/berth-sh/berth/internal/render/lint"
	"github.com/berth-sh/berth/internal/render/merges"
	"github.com/berth-sh/berth/internal/report"
)

var (
	errCyclic         = errors.New("the value contains itself")
	errTooManyLookups = fmt.Errorf("the chart looks up more than %d objects", MaxLookups)
)

// enterAction starts each file. It prints nothing and adds no line.
const enterAction = "{{berthEnter .}}"

// pass is one run of Helm's engine over a chart's templates.
type pass struct {
	*task
	chart       *chart.Chart
	top         common.Values
	random      randomSource
	conversions *lint.Conversions
	// watcher is set if the templates' merges are watched, and corrections if this is a trial without their harm.
	watcher     *merges.Watcher
	corrections []merges.Suspicion

	// file is the template being rendered, as Helm names it.
	file string
	// stop is the error of a function of ours, which Helm's engine may reword.
	stop  error
	cycle *report.Finding
	// missing is the message of the required call that stopped the pass. Those in waived stop nothing.
	missing *string
	waived  map[string]bool
	// files is the output.
	files map[string]string
}

func (p *pass) values() map[string]any { return p.top["Values"].(common.Values) }

func (p *pass) execute(watched bool) (err error) {
	c, functions := p.instrumented(watched), p.functions()
	if watched {
		p.watcher = p.merges.Watch(p.values(), p.foundCycle)
		p.watcher.Generated = p.random.isRecentString
		p.watcher.Correct(p.corrections)
		maps.Copy(functions, p.watcher.Functions())
	}
	helm := engine.Engine{EnableDNS: p.EnableDNS, CustomTemplateFuncs: functions}
	p.files, err = helm.RenderWithContext(context.Background(), c, p.top)
	return err
}

// instrumented is the chart with our own calls in its templates. The release record holds it without them.
func (p *pass) instrumented(watched bool) *chart.Chart {
	copied := copyChart(p.chart)
	eachChart(copied, func(c *chart.Chart) {
		// Notes make no object, and are where charts refuse the marks of a probe.
		c.Templates = slices.DeleteFunc(slices.Clone(c.Templates), func(file *common.File) bool {
			return p.Probe && file.Name == "templates/NOTES.txt"
		})
		for i, file := range c.Templates {
			text := file.Data
			if watched {
				text = p.merges.Rewrite(relative(path.Join(c.ChartFullPath(), file.Name)), text, p.corrections != nil)
			}
			if !strings.HasPrefix(path.Base(file.Name), "_") {
				text = slices.Concat([]byte(enterAction), text)
			}
			c.Templates[i] = &common.File{Name: file.Name, Data: text}
		}
	})
	return copied
}

func (p *pass) foundCycle(s merges.Suspicion) {
	finding := lint.SelfMerge(s)
	p.cycle = &finding
	p.notify(event{Cycle: p.cycle})
}

func (p *pass) functions() template.FuncMap {
	standard := sprig.TxtFuncMap()
	deepCopy := standard["mustDeepCopy"].(func(any) (any, error))
	guardedCopy := func(value any) (any, error) {
		if merges.Cyclic(value) {
			return nil, p.stopWith(errCyclic)
		}
		return deepCopy(value)
	}
	functions := template.FuncMap{
		"berthEnter": p.enter,
		"deepCopy":   guardedCopy, "mustDeepCopy": guardedCopy,
		"required": p.required,
		"fail":     func(message string) (string, error) { return "", p.stopWith(refusedByChart(message)) },
		"lookup": func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			q := query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
			object, err := p.lookup(q)
			if err != nil {
				return nil, p.stopWith(lookupError{q, err})
			}
			return object, nil
		},
	}
	maps.Copy(functions, p.calls.functions(standard, &p.random))
	maps.Copy(functions, p.conversions.Functions(standard))
	return functions
}

// enter notes the file that Helm is rendering. One file can include another, so it goes by .Template.Name.
func (p *pass) enter(scope any) string {
	root, _ := scope.(common.Values)
	about, _ := root["Template"].(common.Values)
	if name, _ := about["Name"].(string); name != "" && name != p.file {
		if p.corrections != nil {
			p.watcher.EndFile(strings.TrimSpace(p.first.files[p.file]) != "")
		}
		p.file = name
		p.random.enter(name)
		p.notify(event{File: relative(name)})
	}
	return ""
}

// required is Helm's, except that its error keeps the place of the call.
func (p *pass) required(message string, value any) (any, error) {
	if (value == nil || value == "") && !p.waived[message] {
		p.missing = &message
		return value, p.stopWith(refusedByChart(message))
	}
	return value, nil
}

func (p *pass) stopWith(err error) error {
	p.stop = err
	return err
}

// refusedByChart is the chart's own message, from required or fail.
type refusedByChart string

func (r refusedByChart) Error() string { return string(r) }

type lookupError struct {
	query
	error
}
