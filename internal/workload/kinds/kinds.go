// Package kinds lists the kinds of workload that Berth has a model of.
package kinds

import (
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/apps"
	"github.com/berth-sh/berth/internal/workload/batch"
	"github.com/berth-sh/berth/internal/workload/jobset"
	"github.com/berth-sh/berth/internal/workload/keda"
	"github.com/berth-sh/berth/internal/workload/lws"
	"github.com/berth-sh/berth/internal/workload/pod"
	"github.com/berth-sh/berth/internal/workload/ray"
)

// All has one line for each kind. One that makes another comes before it.
var All = workload.Registry{
	ray.Service,
	ray.Job,
	ray.Cluster,
	lws.LeaderWorkerSet,
	jobset.JobSet,
	keda.ScaledJob,
	apps.StatefulSet,
	apps.Deployment,
	apps.ReplicaSet,
	apps.ReplicationController,
	apps.DaemonSet,
	batch.CronJob,
	batch.Job,
	pod.Pod,
}
