package server

import (
	"context"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/gpuuse"
	"github.com/berth-sh/berth/internal/instance"
)

func (s *Server) idleRoutes() {
	const path = "/clusters/{cluster}/prometheus"
	handle(s, route{ID: "get-prometheus", Pattern: "GET " + path, Rule: authz.Admins, Summary: "Show a cluster's Prometheus, and what it has now of the GPUs' use"}, s.getPrometheus)
	handle(s, route{ID: "set-prometheus", Pattern: "PUT " + path, Rule: authz.Admins, Cancellable: true, Summary: "Try a Prometheus, and read a cluster's use of GPUs from it"}, s.setPrometheus)
	handle(s, route{ID: "delete-prometheus", Pattern: "DELETE " + path, Rule: authz.Admins, Summary: "Forget a cluster's Prometheus"}, s.deletePrometheus)
	handle(s, route{ID: "keep", Pattern: "POST " + instancePath + "/keep", Rule: authz.Deployers, Summary: "Keep an instance for a time from being stopped as idle"}, s.keep)
}

func (s *Server) getPrometheus(ctx context.Context, in *ClusterPath) (*answer[gpuuse.Prometheus], error) {
	return reply(s.Prometheus.Get(ctx, in.Cluster))
}

func (s *Server) setPrometheus(ctx context.Context, in *struct {
	ClusterPath
	Body gpuuse.PrometheusChange
}) (*answer[gpuuse.Prometheus], error) {
	return reply(s.Prometheus.Set(ctx, in.Cluster, in.Body))
}

func (s *Server) deletePrometheus(ctx context.Context, in *ClusterPath) (*struct{}, error) {
	return nil, s.Prometheus.Remove(ctx, in.Cluster)
}

// Keeping says how long an instance may be idle, whatever its workspace's limit.
type Keeping struct {
	For string `json:"for" maxLength:"50" doc:"From now, such as 8h, and at most 168h. 0 ends it"`
}

func (s *Server) keep(ctx context.Context, in *struct {
	instance.Ref
	Body Keeping
}) (*instanceAnswer, error) {
	return reply(s.Instances.Idle.Keep(ctx, in.Ref, in.Body.For))
}
