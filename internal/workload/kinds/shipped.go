package kinds

import "github.com/berth-sh/berth/internal/workload"

// Shipped is the registry of someone who has described no kind.
func Shipped() workload.Registry { return All }
