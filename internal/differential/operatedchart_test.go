package differential

import (
	"maps"
	"strings"
)

const rackLabel = "example.com/rack"

func (w operated) objects(s scenario) []object {
	apiVersion, spec := w.spec(s)
	main, labels := manifest(apiVersion, w.kind, w.name, "spec", spec), object{}
	if w.queue != "" && w.queue != "default" {
		labels[queueLabel] = w.queue
	}
	if w.priority != "" {
		labels[priorityLabel] = w.priority
	}
	main["metadata"].(object)["labels"] = labels
	if w.exclusive {
		main["metadata"].(object)["annotations"] = object{"leaderworkerset.sigs.k8s.io/exclusive-topology": rackLabel}
	}
	if w.suspends() {
		spec["suspend"] = true
	}
	objects := append(w.claims.objects(s.namespace), main)
	if w.autoscaled() {
		delete(spec, "replicas")
		objects = append(objects, manifest("autoscaling/v2", "HorizontalPodAutoscaler", w.name, "spec", object{
			"scaleTargetRef": object{"apiVersion": apiVersion, "kind": w.kind, "name": w.name}, "minReplicas": w.scaledMinimum(), "maxReplicas": 10,
		}))
	}
	return objects
}

func (w operated) suspends() bool {
	return w.suspended && (w.kind == "RayCluster" || w.kind == "RayJob" || w.kind == "JobSet")
}

func (w operated) autoscaled() bool { return w.minimum > 0 && !strings.HasPrefix(w.kind, "Ray") }

// scaledMinimum lets an upgrade of the replicas raise the autoscaler's minimum.
func (w operated) scaledMinimum() int { return max(w.minimum, w.replicas) }

func (w operated) spec(s scenario) (apiVersion string, _ object) {
	switch w.kind {
	case "RayCluster":
		spec := w.rayCluster(s)
		if w.strategy == "recreate" {
			spec["upgradeStrategy"] = object{"type": "Recreate"}
		}
		return "ray.io/v1", spec
	case "RayJob":
		return "ray.io/v1", object{"entrypoint": "python train.py", "shutdownAfterJobFinishes": true, "ttlSecondsAfterFinished": 3600, "rayClusterSpec": w.rayCluster(s), "submitterPodTemplate": w.submitter(s)}
	case "RayService":
		return "ray.io/v1", object{"serveConfigV2": "applications: [{name: chat, import_path: chat.app}]", "rayClusterDeletionDelaySeconds": 0, "rayClusterConfig": w.rayCluster(s)}
	case "LeaderWorkerSet":
		return "leaderworkerset.x-k8s.io/v1", w.leaderWorkerSet(s)
	case "JobSet":
		return "jobset.x-k8s.io/v1alpha2", w.jobSet(s)
	case "Job":
		return "batch/v1", jobSpec(w.worker(s), w.replicas)
	}
	spec := w.workload.objects(s)[0]["spec"].(object)
	spec["template"] = w.worker(s)
	return "apps/v1", spec
}

func (w operated) worker(s scenario) object {
	pod := w.pod(s)
	w.claims.addTo(pod)
	return object{"metadata": object{"labels": object{"app": w.name}}, "spec": pod}
}

func (w operated) leading(s scenario) object {
	w.milliCPU, w.gpus = w.leader.milliCPU, w.leader.gpus
	return object{"spec": w.pod(s)}
}

// submitter is a template of the chart's own, since KubeRay's would land on another scenario's nodes.
func (w operated) submitter(s scenario) object {
	w.milliCPU, w.gpus = 250, 0
	pod := w.pod(s)
	pod["restartPolicy"] = "Never"
	return object{"spec": pod}
}

func (w operated) rayCluster(s scenario) object {
	spec := object{
		"headGroupSpec": object{"rayStartParams": object{}, "template": w.leading(s)},
		"workerGroupSpecs": list(object{
			"groupName": "gpu", "replicas": w.replicas, "minReplicas": w.minimum, "maxReplicas": w.maximum, "numOfHosts": w.size,
			"rayStartParams": object{}, "template": w.worker(s),
		}),
	}
	if w.autoscaling {
		spec["enableInTreeAutoscaling"] = true
	}
	return spec
}

var groupRollouts = map[string]object{
	"no-downtime": {"maxSurge": 1, "maxUnavailable": 0},
	"no-surge":    {"maxSurge": 0, "maxUnavailable": 2},
	"recreate":    {"maxSurge": 1, "maxUnavailable": 1},
}

func (w operated) leaderWorkerSet(s scenario) object {
	group := object{"size": w.size, "workerTemplate": w.worker(s)}
	if w.leader != nil {
		group["leaderTemplate"] = w.leading(s)
	}
	spec := object{"replicas": w.replicas, "leaderWorkerTemplate": group}
	if rollout := groupRollouts[w.strategy]; rollout != nil {
		spec["rolloutStrategy"] = object{"type": "RollingUpdate", "rollingUpdateConfiguration": maps.Clone(rollout)}
	}
	if w.ordered {
		spec["startupPolicy"] = "LeaderReady"
	}
	return spec
}

func (w operated) jobSet(s scenario) object {
	workers := object{"name": "workers", "replicas": w.replicas, "template": object{"spec": jobSpec(w.worker(s), w.size)}}
	if w.leader == nil {
		return object{"replicatedJobs": list(workers)}
	}
	if w.ordered {
		workers["dependsOn"] = list(object{"name": "driver", "status": "Complete"})
	}
	return object{"replicatedJobs": list(object{"name": "driver", "template": object{"spec": jobSpec(w.leading(s), 1)}}, workers)}
}

func jobSpec(template object, pods int) object {
	template["spec"].(object)["restartPolicy"] = "Never"
	return object{"template": template, "parallelism": pods, "completions": pods}
}
