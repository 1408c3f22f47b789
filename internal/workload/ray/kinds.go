package ray

import (
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

// Job is a RayJob.
var Job = liveJob(operator.Kind(workload.Kind{
	GroupVersionKind: Cluster.GroupVersion().WithKind("RayJob"), Resource: "rayjobs", Finishes: true,
	Makes: []schema.GroupKind{Cluster.GroupKind(), {Group: "batch", Kind: "Job"}},
}, "ray.io/", nil, planNothing))

// Service is a RayService.
var Service = liveService(operator.Kind(workload.Kind{
	GroupVersionKind: Cluster.GroupVersion().WithKind("RayService"), Resource: "rayservices",
	Makes: []schema.GroupKind{Cluster.GroupKind()},
}, "ray.io/", nil, planNothing))

func planNothing(_, _ *struct{}) (*operator.Plan, error) { return nil, errors.New("this kind") }
