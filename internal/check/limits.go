package check

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	// maxPlayed counts only the pods that the rehearsal plays. It multiplies for the rest.
	maxPlayed = 20_000
	// maxReplicas is the most pods that Kubernetes supports in a cluster.
	maxReplicas = 150_000
)

// tooManyPods refuses a workload that no cluster holds, and a release whose workloads would together take minutes to rehearse.
func tooManyPods(kinds workload.Registry, objects []rehearse.Object) []report.Finding {
	played := 0
	for _, object := range objects {
		f := report.Finding{
			Code: "template/limit", Severity: report.Error, Template: &report.Template{File: object.File},
			Help: "look for a count in the values that is far too high, or split the release",
		}
		for _, set := range kinds.PodSets(object.Unstructured) {
			if replicas, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas"); replicas > maxReplicas {
				f.Message = fmt.Sprintf("%s %s asks for %d replicas, and Berth's limit is %d", object.GetKind(), object.GetName(), replicas, maxReplicas)
				f.Object, f.Fields = &report.Object{Kind: object.GetKind(), Name: object.GetName()}, []string{"spec.replicas"}
				return []report.Finding{f}
			}
			if set.Count > maxReplicas && kinds.Of(object.Unstructured).Custom() {
				f.Message = fmt.Sprintf("%s %s asks for %d pods, and Berth's limit is %d", object.GetKind(), object.GetName(), set.Count, maxReplicas)
				f.Object, f.Fields = &report.Object{Kind: object.GetKind(), Name: object.GetName()}, []string{set.CountPath}
				return []report.Finding{f}
			}
			if played += min(max(set.Count, 0), workload.MaxPods); played > maxPlayed {
				f.Message = fmt.Sprintf("the release asks for more than %d pods, which is Berth's limit", maxPlayed)
				return []report.Finding{f}
			}
		}
	}
	return nil
}
