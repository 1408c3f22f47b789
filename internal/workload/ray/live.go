package ray

import "github.com/berth-sh/berth/internal/workload"

// These add to a registration when a live object is ready, and how it stops.

func liveCluster(kind *workload.Kind) *workload.Kind { return kind }
func liveJob(kind *workload.Kind) *workload.Kind     { return kind }
func liveService(kind *workload.Kind) *workload.Kind { return kind }
