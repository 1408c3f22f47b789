package check

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

// The rehearsal plays a bounded number of each workload's pods, and multiplies for the rest.
const (
	maxPods         = 20_000
	podsPerWorkload = 2_000
)

// tooManyPods refuses a release whose many workloads would together take minutes to rehearse.
func tooManyPods(objects []rehearse.Object) []report.Finding {
	var pods int64
	for _, object := range objects {
		if slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Job"}, object.GetKind()) {
			replicas, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
			parallel, _, _ := unstructured.NestedInt64(object.Object, "spec", "parallelism")
			pods += min(max(replicas, parallel, 0), podsPerWorkload)
		}
		if pods > maxPods {
			return []report.Finding{{
				Code: "template/limit", Severity: report.Error,
				Message:  fmt.Sprintf("the release asks for more than %d pods, which is Berth's limit", maxPods),
				Template: &report.Template{File: object.File},
				Help:     "look for a count in the values that is far too high, or split the release",
			}}
		}
	}
	return nil
}
