package check

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/rehearse/operator"
	"github.com/berth-sh/berth/internal/report"
)

const (
	// maxPlayed counts only the pods that the rehearsal plays. It multiplies for the rest.
	maxPlayed = 20_000
	// maxReplicas is the most pods that Kubernetes supports in a cluster.
	maxReplicas = 150_000
)

// tooManyPods refuses a workload that no cluster holds, and a release whose workloads would together take minutes to rehearse.
func tooManyPods(objects []rehearse.Object) []report.Finding {
	var played int64
	for _, object := range objects {
		var replicas int64
		if slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Job"}, object.GetKind()) {
			replicas, _, _ = unstructured.NestedInt64(object.Object, "spec", "replicas")
			parallel, _, _ := unstructured.NestedInt64(object.Object, "spec", "parallelism")
			played += min(max(replicas, parallel, 0), controllers.MaxPods)
		} else {
			played += operatedPods(object.Unstructured)
		}
		f := report.Finding{
			Code: "template/limit", Severity: report.Error, Template: &report.Template{File: object.File},
			Help: "look for a count in the values that is far too high, or split the release",
		}
		switch {
		case replicas > maxReplicas:
			f.Message = fmt.Sprintf("%s %s asks for %d replicas, and Berth's limit is %d", object.GetKind(), object.GetName(), replicas, maxReplicas)
			f.Object, f.Fields = &report.Object{Kind: object.GetKind(), Name: object.GetName()}, []string{"spec.replicas"}
		case played > maxPlayed:
			f.Message = fmt.Sprintf("the release asks for more than %d pods, which is Berth's limit", maxPlayed)
		default:
			continue
		}
		return []report.Finding{f}
	}
	return nil
}

func operatedPods(object *unstructured.Unstructured) (played int64) {
	if !operator.Models(object.GroupVersionKind()) {
		return 0
	}
	if plan, err := operator.PlanOf(object, nil); err == nil {
		for _, set := range plan.PodSets {
			played += int64(min(set.Count, controllers.MaxPods))
		}
	}
	return played
}
