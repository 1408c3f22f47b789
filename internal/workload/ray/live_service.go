package ray

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/workload"
)

// liveService adds to a registration when a live object is ready, and how it stops.
// Kueue's switch is in the rayClusterConfig, and reaches no cluster that exists. So a queued RayService is deleted,
// which loses nothing: a suspension deletes its clusters and Services too.
func liveService(kind *workload.Kind) *workload.Kind {
	kind.Status, kind.Stop = workload.CustomStatus(rayServiceStatus), []workload.Setting{suspendSetting}
	kind.IgnoresStop = func(service *unstructured.Unstructured) bool {
		return service.GetLabels()["kueue.x-k8s.io/queue-name"] != ""
	}
	return kind
}

type runningService struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Suspend bool   `json:"suspend"`
		Serve   string `json:"serveConfigV2"`
		Cluster struct {
			Suspend bool `json:"suspend"`
		} `json:"rayClusterConfig"`
	} `json:"spec"`
	Status struct {
		Observed   int64              `json:"observedGeneration"`
		Conditions []metav1.Condition `json:"conditions"`
		Active     servedApplications `json:"activeServiceStatus"`
		Pending    servedApplications `json:"pendingServiceStatus"`
	} `json:"status"`
}

type servedApplications struct {
	Cluster      string `json:"rayClusterName"`
	Applications map[string]struct {
		Status  string `json:"status"`
		Message string `json:"message"`
	} `json:"applicationStatuses"`
}

// rayServiceStatus is done once the newest cluster is ready, KubeRay has taken this generation, and its applications run.
func rayServiceStatus(service *runningService, live workload.Live) workload.Status {
	if service.Spec.Suspend || service.Spec.Cluster.Suspend {
		return workload.SuspendedWith(live.Descendants(service))
	}
	s, served := newestCluster(service, live), service.Status.Active
	if service.Status.Pending.Cluster != "" {
		served = service.Status.Pending
	}
	// KubeRay writes no status while Ray refuses the applications. Before it had conditions, it did not store every generation.
	current := service.Status.Observed >= service.Generation
	s.Done = s.Done && (current || len(service.Status.Conditions) == 0) && (service.Spec.Serve == "" || len(served.Applications) > 0)
	failure := ""
	for _, name := range slices.Sorted(maps.Keys(served.Applications)) {
		application := served.Applications[name]
		if s.Done = s.Done && application.Status == "RUNNING"; application.Status == "DEPLOY_FAILED" {
			failure = fmt.Sprintf("application %s could not be deployed: %s", name, application.Message)
		}
	}
	if ready := meta.FindStatusCondition(service.Status.Conditions, "Ready"); ready != nil && slices.Contains([]string{"InitializingTimeout", "ValidationFailed"}, ready.Reason) {
		s.Done, failure = false, ready.Message
	}
	// An earlier generation's failure may be just what this one mends.
	if failure != "" && current {
		s.Failure, s.FailedAt = failure, time.Now()
	}
	return s
}
