package render

import (
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"runtime/debug"
	"sync"

	"helm.sh/helm/v4/pkg/action"
	helmchart "helm.sh/helm/v4/pkg/chart"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/berth-sh/berth/internal/render/merges"
	"github.com/berth-sh/berth/internal/render/reads"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
	"github.com/berth-sh/berth/internal/worker"
)

// ServeIfWorker returns at once unless this process was started by a Session. Call it first in main and in TestMain.
func ServeIfWorker() { worker.Serve(workerName, serve) }

// renderer is the worker's side of a session: a chart, and what is worth keeping between its renders.
type renderer struct {
	conn    *worker.Conn
	chart   *chart.Chart
	schemas *schemas
	parsed  *parseCache
	calls   *callCache
	merges  *merges.Rewriter
	// readers works out, once, what the templates could read.
	readers func() *reads.Analysis
	// defaults is the values of the chart and of every subchart, enabled or not.
	defaults func() map[string]any
}

func serve(conn *worker.Conn) error {
	// Helm's warnings quote values.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	log.SetOutput(io.Discard)
	// Rendering makes much garbage and keeps little. The worker's memory limit still holds.
	debug.SetGCPercent(200)

	var o opening
	if err := receive(conn, &o); err != nil {
		return err
	}
	c, err := Load(o.Source)
	if err != nil {
		refusal := invalidChart("the chart cannot be loaded: " + err.Error())
		return send(conn, event{Loaded: &loaded{Refusal: &refusal}})
	}
	r := &renderer{
		conn: conn, chart: c, schemas: newSchemas(o.Options.SchemaReferences), parsed: &parseCache{}, calls: newCallCache(),
		merges: merges.NewRewriter(), readers: sync.OnceValue(func() *reads.Analysis { return analyze(c) }),
		defaults: sync.OnceValue(func() map[string]any { return allDefaults(c) }),
	}
	for err = send(conn, event{Loaded: &loaded{Chart: describe(r.chart)}}); err == nil; {
		var j job
		if err = receive(conn, &j); err == nil {
			err = r.do(j)
		}
	}
	return err
}

func (r *renderer) do(j job) error {
	if j.Name {
		return send(r.conn, event{Named: r.named()})
	}
	if j.Fresh {
		r.calls = newCallCache()
	}
	if j.Warn && len(j.Values) > 0 {
		go r.readers() // It is ready by the time the render is.
	}
	t, err := newTask(r, j)
	if err != nil {
		return err
	}
	if err := send(r.conn, event{Outcome: t.outcome()}); err != nil || !j.Warn {
		return err
	}
	return send(r.conn, event{Warnings: t.warnings()})
}

// ask puts a question to the session.
func (r *renderer) ask(question event) (answer, error) {
	var reply answer
	// The server copies a question several times, and no real name comes near this.
	if q := question.Lookup; q != nil && len(q.APIVersion)+len(q.Kind)+len(q.Namespace)+len(q.Name) > 4<<10 {
		return reply, errors.New("the name is too long")
	}
	if err := send(r.conn, question); err != nil {
		return reply, err
	}
	if err := receive(r.conn, &reply); err != nil || reply.Error == "" {
		return reply, err
	}
	return reply, errors.New(reply.Error)
}

// notify sends an event that needs no answer. If the session has gone, so has this process in a moment.
func (r *renderer) notify(e event) { _ = send(r.conn, e) }

// uninstallable is what the Helm program refuses before it looks at any value.
func uninstallable(c *chart.Chart) []report.Finding {
	if kind := c.Metadata.Type; kind != "" && kind != "application" {
		return []report.Finding{invalidChart(fmt.Sprintf("%s is a %s chart, which cannot be installed", c.Name(), kind))}
	}
	var wanted []helmchart.Dependency
	for _, dependency := range c.Metadata.Dependencies {
		wanted = append(wanted, dependency)
	}
	if err := action.CheckDependencies(c, wanted); err != nil {
		return []report.Finding{{
			Code: "template/missing-dependency", Severity: report.Error,
			Message:  values.Clip("the chart lacks dependencies: " + err.Error()),
			Template: &report.Template{File: "Chart.yaml"},
		}}
	}
	return nil
}

func invalidChart(message string) report.Finding {
	return report.Finding{Code: "template/invalid-chart", Severity: report.Error, Message: values.Clip(message)}
}
