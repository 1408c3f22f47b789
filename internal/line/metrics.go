package line

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	passes, passTime prometheus.Counter
	checks           *prometheus.CounterVec
}

// The outcomes of a full check.
const (
	started     = "started"
	stillShort  = "waiting"
	refused     = "refused"
	interrupted = "interrupted"
)

func newMetrics(registerer prometheus.Registerer) metrics {
	with := promauto.With(registerer)
	m := metrics{
		passes:   with.NewCounter(prometheus.CounterOpts{Name: "berth_line_passes_total", Help: "Passes over the numbers of the operations that wait in line."}),
		passTime: with.NewCounter(prometheus.CounterOpts{Name: "berth_line_pass_seconds_total", Help: "Time taken by those passes."}),
		checks:   with.NewCounterVec(prometheus.CounterOpts{Name: "berth_line_checks_total", Help: "Full checks of operations that wait in line."}, []string{"outcome"}),
	}
	for _, outcome := range []string{started, stillShort, refused, interrupted} {
		m.checks.WithLabelValues(outcome)
	}
	return m
}
