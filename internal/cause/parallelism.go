package cause

import "github.com/berth-sh/berth/internal/report"

// ParallelismMismatch is a container whose stated degrees are not what its workload asks for.
type ParallelismMismatch struct {
	Stated []Degree
	// Wanted is what the degrees come to, and Given what there is: accelerators in so many Pods, or else pods.
	Wanted, Given, Pods int
	OfPods              bool
}

// Degree is a flag or a variable that states a degree of parallelism.
type Degree struct {
	Name  string
	Value int
	// In is the workload, or a ConfigMap that it uses, and Field the place there.
	In    Ref
	Field []any
}

func (ParallelismMismatch) Code() report.Code { return "values/parallelism-mismatch" }
