package server

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// healthRoutes are for probes and scrapers, so they stand outside the API and need no sign-in.
func (s *Server) healthRoutes() {
	s.requests = promauto.With(s.Metrics).NewHistogramVec(
		prometheus.HistogramOpts{Name: "berth_http_request_duration_seconds", Help: "Time taken to answer requests."}, []string{"route", "status"})
	s.memoryMetrics(promauto.With(s.Metrics))
	s.Metrics.MustRegister(&s.cardCounts)
	s.mux.Handle("GET /metrics", promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{}))
	s.mux.HandleFunc("GET /healthz", sayOK)
	s.mux.HandleFunc("GET /readyz", s.ready)
}

func (s *Server) memoryMetrics(add promauto.Factory) {
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "berth_memory_budget_bytes", Help: "Memory that the server and its workers may hold."},
		func() float64 { return float64(s.Memory.Stats().Size) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "berth_memory_used_bytes", Help: "Memory that the server and its workers hold."},
		func() float64 { return float64(s.Memory.Stats().Used) })
	add.NewCounterFunc(prometheus.CounterOpts{Name: "berth_memory_evictions_total", Help: "Checks and workers that were ended to keep within the budget."},
		func() float64 { return float64(s.Memory.Stats().Evictions) })
	add.NewCounterFunc(prometheus.CounterOpts{Name: "berth_memory_refusals_total", Help: "Work that found no room in the budget in time."},
		func() float64 { return float64(s.Memory.Stats().Refusals) })
}

func sayOK(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

// ready does not ask clusters or registries: one that is down must not take Berth out of service for the others.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	if !s.databaseAnswers(r.Context()) {
		writeProblem(w, problem(http.StatusServiceUnavailable, "Berth cannot reach its database"))
		return
	}
	sayOK(w, r)
}

func (s *Server) databaseAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return s.DB.Ping(ctx) == nil
}
