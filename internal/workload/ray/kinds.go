// Package ray is the model of KubeRay 1.8, with its default settings.
package ray

import (
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

const (
	rayClusterLabel = "ray.io/cluster"
	groupLabel      = "ray.io/group"
	rayHeadGroup    = "headgroup"
	kubeRay         = "ray.io/kuberay-operator"
	// generatedSuffix is as long as what a RayJob or a RayService adds to its name, for that of its cluster.
	generatedSuffix = "-xxxxx"
)

var (
	version     = schema.GroupVersion{Group: "ray.io", Version: "v1"}
	clusterKind = version.WithKind("RayCluster")
	jobKind     = batchv1.SchemeGroupVersion.WithKind("Job")
)

// Cluster is a RayCluster.
var Cluster = liveCluster(operator.Kind[rayCluster](workload.Kind{
	GroupVersionKind: clusterKind, Resource: "rayclusters", PodLabel: rayClusterLabel, Names: names("spec"),
}, understood("spec")))

// Job is a RayJob.
var Job = liveJob(operator.Kind[rayJob](workload.Kind{
	GroupVersionKind: version.WithKind("RayJob"), Resource: "rayjobs", Finishes: true,
	Makes: []schema.GroupKind{clusterKind.GroupKind(), jobKind.GroupKind()}, Progress: []string{"status.jobDeploymentStatus"},
	Names: names(jobClusterPath, "clusterSelector", "submissionMode", "managedBy", "deletionStrategy"),
}, understood(jobClusterPath,
	"rayClusterSpec", "clusterSelector", "submissionMode", "submitterPodTemplate", "submitterConfig", "suspend", "managedBy",
	"shutdownAfterJobFinishes", "ttlSecondsAfterFinished", "deletionStrategy", "activeDeadlineSeconds", "preRunningDeadlineSeconds", "backoffLimit",
	"entrypoint", "entrypointResources", "entrypointNumCpus", "entrypointNumGpus", "runtimeEnvYAML", "jobId", "metadata",
)))

// Service is a RayService.
var Service = liveService(operator.Kind[rayService](workload.Kind{
	GroupVersionKind: version.WithKind("RayService"), Resource: "rayservices", Makes: []schema.GroupKind{clusterKind.GroupKind()},
	Progress: []string{"status.activeServiceStatus.rayClusterName", "status.pendingServiceStatus.rayClusterName"},
	Names:    names(serviceClusterPath, "upgradeStrategy", "managedBy"),
}, understood(serviceClusterPath,
	"rayClusterConfig", "upgradeStrategy", "suspend", "managedBy", "serveService", "serveConfigV2", "excludeHeadPodFromServeSvc",
	"rayClusterDeletionDelaySeconds", "serviceUnhealthySecondThreshold", "deploymentUnhealthySecondThreshold",
)))

// names takes the path of a cluster's spec, and the fields of the spec that holds it.
func names(path string, outer ...string) []string {
	return append(cause.Paths("spec", outer...), cause.Paths(path,
		"rayVersion", "managedBy", "upgradeStrategy.type", "idleTerminationOptions.policy", "networkPolicy.mode",
		"authOptions.mode", "authOptions.secretName", "gcsFaultToleranceOptions.backend",
		"autoscalerOptions.version", "autoscalerOptions.upscalingMode", "autoscalerOptions.image",
		"autoscalerOptions.securityContext", "autoscalerOptions.envFrom", "autoscalerOptions.volumeMounts",
		"headGroupSpec.resources", "headGroupSpec.labels", "headGroupSpec.ingressOptions.host", "headGroupSpec.ingressOptions.pathType",
		"workerGroupSpecs.resources", "workerGroupSpecs.labels", "workerGroupSpecs.groupName", "workerGroupSpecs.scaleStrategy.workersToDelete",
	)...)
}

// understood takes the path of a cluster's spec, and the fields of the spec that holds it. It leaves out what needs a feature gate.
func understood(path string, outer ...string) operator.Understood {
	fields := operator.Understood{"spec": outer}
	fields[path] = []string{
		"headGroupSpec", "workerGroupSpecs", "rayVersion", "suspend", "idleSuspend", "idleTerminationOptions", "managedBy", "upgradeStrategy",
		"enableInTreeAutoscaling", "autoscalerOptions", "headServiceAnnotations", "authOptions", "gcsFaultToleranceOptions",
	}
	fields[path+".headGroupSpec"] = []string{"template", "rayStartParams", "resources", "labels", "serviceType", "headService", "enableIngress", "ingressOptions"}
	fields[path+".workerGroupSpecs"] = []string{
		"template", "rayStartParams", "resources", "labels", "groupName", "replicas", "minReplicas", "maxReplicas", "numOfHosts",
		"suspend", "scaleStrategy", "idleTimeoutSeconds", "priority",
	}
	fields[path+".gcsFaultToleranceOptions"] = []string{"backend", "redisAddress", "redisUsername", "redisPassword", "externalStorageNamespace"}
	return fields
}
