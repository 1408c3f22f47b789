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
	chart *chart.Chart
	top   common.Values
	dice  dice

	// file is the template being rendered, as Helm names it.
	file string
	// stop is the error of a function of ours, which Helm's engine may reword.
	stop  error
	cycle *report.Finding
	// files is the output.
	files map[string]string
}

func (p *pass) values() map[string]any { return p.top["Values"].(common.Values) }

func (p *pass) execute() (err error) {
	instrumented := copyChart(p.chart)
	eachChart(instrumented, func(c *chart.Chart) {
		c.Templates = slices.Clone(c.Templates)
		for i, file := range c.Templates {
			if !strings.HasPrefix(path.Base(file.Name), "_") {
				c.Templates[i] = &common.File{Name: file.Name, Data: slices.Concat([]byte(enterAction), file.Data)}
			}
		}
	})
	helm := engine.Engine{EnableDNS: p.EnableDNS, CustomTemplateFuncs: p.functions()}
	p.files, err = helm.RenderWithContext(context.Background(), instrumented, p.top)
	return err
}

func (p *pass) functions() template.FuncMap {
	standard := sprig.TxtFuncMap()
	deepCopy := standard["mustDeepCopy"].(func(any) (any, error))
	guardedCopy := func(value any) (any, error) {
		if cyclic(value) {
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
			object, err := p.lookup(apiVersion, kind, namespace, name)
			if err != nil {
				return nil, p.stopWith(lookupError{query{apiVersion, kind, namespace, name}, err})
			}
			return object, nil
		},
	}
	maps.Copy(functions, p.chance.functions(standard, &p.dice))
	return functions
}

// enter notes the file that Helm is rendering. One file can include another, so it goes by .Template.Name.
func (p *pass) enter(scope any) string {
	root, _ := asTable(scope)
	about, _ := asTable(root["Template"])
	if name, _ := about["Name"].(string); name != "" && name != p.file {
		p.file = name
		p.dice.enter(name)
		p.tell(event{File: relative(name)})
	}
	return ""
}

// required is Helm's, except that its error keeps the place of the call.
func (p *pass) required(message string, value any) (any, error) {
	if value == nil || value == "" {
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
