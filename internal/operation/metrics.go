package operation

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics have only fixed words as labels: their route needs no sign-in.
type metrics struct {
	operations    *prometheus.CounterVec
	interruptions prometheus.Counter
	workers       prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) metrics {
	with := promauto.With(registerer)
	return metrics{
		operations:    with.NewCounterVec(prometheus.CounterOpts{Name: "berth_operations_total", Help: "Operations that reached a final state."}, []string{"kind", "state"}),
		interruptions: with.NewCounter(prometheus.CounterOpts{Name: "berth_operation_retries_total", Help: "Attempts that took up an interrupted operation."}),
		workers:       with.NewGauge(prometheus.GaugeOpts{Name: "berth_operations_running", Help: "Operations that this replica is running."}),
	}
}
