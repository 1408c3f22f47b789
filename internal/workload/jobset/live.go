package jobset

import "github.com/berth-sh/berth/internal/workload"

// live adds to a registration when a live object is ready, and how it stops.
func live(kind *workload.Kind) *workload.Kind { return kind }
