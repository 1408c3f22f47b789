package ray

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

const (
	serviceClusterPath = "spec.rayClusterConfig"
	strategyPath       = "spec.upgradeStrategy"
	incremental        = "NewClusterWithIncrementalUpgrade"
)

type rayService struct {
	Spec struct {
		Cluster   clusterSpec     `json:"rayClusterConfig"`
		Upgrade   upgradeStrategy `json:"upgradeStrategy"`
		Serve     *corev1.Service `json:"serveService"`
		Suspend   bool            `json:"suspend"`
		ManagedBy string          `json:"managedBy"`
		Delay     int32           `json:"rayClusterDeletionDelaySeconds"`
	} `json:"spec"`
	Status struct {
		Active  servingCluster `json:"activeServiceStatus"`
		Pending servingCluster `json:"pendingServiceStatus"`
	} `json:"status"`
}

type servingCluster struct {
	Name string `json:"rayClusterName"`
}

func (s *rayService) SetDefaults() { s.Spec.Cluster.setDefaults() }

func (s *rayService) PodSets() []workload.PodSet {
	sets := s.Spec.Cluster.podSets(serviceClusterPath)
	for i := range sets {
		sets[i].StrategyPath = strategyPath
	}
	return sets
}

func (s *rayService) validate(w *workload.Workload) {
	spec, head := &s.Spec.Cluster, serviceClusterPath+".headGroupSpec"
	v := validate(w, spec, serviceClusterPath, maxClusterName-len(generatedSuffix))
	v.owned()
	v.Refuse(spec.Head.Service != nil && spec.Head.Service.Name != "", head+".headService.metadata.name", cause.FieldForbidden, "")
	v.Refuse(spec.known() && len(spec.serveService("", s.Spec.Serve).Spec.Ports) == 0, head+".template.spec.containers[0].ports", cause.FieldNeedsPort, "serve")
	v.Refuse(s.Spec.Delay < 0, "spec.rayClusterDeletionDelaySeconds", cause.FieldAtLeast, 0)
	v.Refuse(!slices.Contains([]string{"", "NewCluster", "None", incremental}, s.Spec.Upgrade.Type), strategyPath+".type", cause.FieldNamesNothing, s.Spec.Upgrade.Type)
	if s.Spec.Upgrade.Type == incremental {
		v.Refuse(!spec.autoscaled(), strategyPath+".type", cause.FieldNeeds, serviceClusterPath+".enableInTreeAutoscaling")
		v.Refuse(s.Spec.Upgrade.Options == nil, strategyPath+".clusterUpgradeOptions", cause.FieldRequired, "")
	}
}

func (s *rayService) Play(w *workload.Workload, before *rayService) {
	if operator.HandedOver(w, s.Spec.ManagedBy, kubeRay) {
		return
	}
	if s.validate(w); operator.Refused(w) || !s.Spec.Cluster.modelled(w) {
		return
	}
	active, latest := before.clusters(w)
	switch w.Queued = w.Queue != "" && !s.Spec.Suspend; {
	case s.Spec.Suspend:
		for _, live := range w.Controlled(w.Ref, clusterKind.GroupKind()) {
			w.Delete(clusterKind.GroupKind(), live.GetName())
		}
		w.Warn(cause.OperatorSuspended, "spec.suspend")
		w.AddGap(w.Gap(cause.Readiness, cause.NeverReadySuspended, ""))
	case latest == "":
		if c := s.serve(w, w.Name+generatedSuffix, &s.Spec.Cluster, ""); s.Spec.Cluster.Suspend && !w.Queued {
			c.suspend(serviceClusterPath + ".suspend")
			w.AddGap(w.Gap(cause.Readiness, cause.NeverReadySuspended, ""))
		} else if w.Queued {
			w.AddGap(w.Gap(cause.Readiness, cause.MayStaySuspended, ""))
		}
	case w.Queued && (!sameInQueue(&before.Spec.Cluster, &s.Spec.Cluster) || !sameShape(before.Spec.Cluster, s.Spec.Cluster)):
		w.Queued = false
		operator.BeyondModel(w, "a change to the cluster of a RayService in a queue")
	default:
		s.upgrade(w, &before.Spec.Cluster, active, latest)
	}
}

// clusters names the one that serves, and the one that was made last. It deletes those that are only waiting to be deleted.
func (s *rayService) clusters(w *workload.Workload) (active, latest string) {
	if s == nil {
		return "", ""
	}
	for _, live := range w.Controlled(w.Ref, clusterKind.GroupKind()) {
		switch name := live.GetName(); {
		case name == s.Status.Pending.Name:
			latest = name
		case name == s.Status.Active.Name || s.Status.Active.Name+s.Status.Pending.Name+active == "":
			active = name
		default:
			w.Delete(clusterKind.GroupKind(), name)
		}
	}
	return active, cmp.Or(latest, active)
}

// upgrade changes the latest cluster in place if groups were only added, and else makes another or nothing.
func (s *rayService) upgrade(w *workload.Workload, before *clusterSpec, active, latest string) {
	spec, retired := &s.Spec.Cluster, active
	if active == latest {
		retired = ""
	}
	kept := *spec
	kept.Workers = spec.Workers[:min(len(spec.Workers), len(before.Workers))]
	switch same := sameShape(*before, *spec); {
	case !same && sameShape(*before, kept):
		s.serve(w, latest, spec, retired).adopt(before)
	case same || s.Spec.Upgrade.Type == "None":
		live, _ := w.Get(clusterKind.GroupKind(), latest)
		s.leave(w, live, before, retired)
	case s.Spec.Upgrade.Type == incremental && active != "":
		operator.BeyondModel(w, "an incremental upgrade, whose steps Ray's autoscaler decides")
	default:
		if latest != active {
			w.Delete(clusterKind.GroupKind(), latest)
		}
		s.serve(w, w.Name+generatedSuffix, spec, active)
	}
}

// leave plays a cluster with the spec that it has.
func (s *rayService) leave(w *workload.Workload, live *unstructured.Unstructured, before *clusterSpec, retired string) {
	spec := &s.Spec.Cluster
	if specOf(live).known() && !w.Queued {
		spec = specOf(live)
	}
	s.serve(w, live.GetName(), spec, retired).adopt(spec)
	if !equality.Semantic.DeepEqual(before, &s.Spec.Cluster) {
		w.Warn(cause.OperatorIgnoresChange)
	}
}

// serve plays a cluster. Once that is ready it gets the service's Services, and the retired one, if any, is deleted.
func (s *rayService) serve(w *workload.Workload, name string, spec *clusterSpec, retired string) *cluster {
	c := newCluster(w, name, serviceClusterPath, spec)
	var old []*workload.Pod
	if retired != "" {
		old = c.retire(retired)
		for _, g := range c.groups {
			g.StrategyPath, g.Remark = strategyPath, &workload.Remark{Note: cause.Note{Topic: cause.SecondCluster}, OnQuota: true}
		}
	}
	serve := operator.Object{Object: spec.serveService(w.Name, s.Spec.Serve), Field: "spec.serveService"}
	services := operator.Needs(spec.ownersHeadService(w.Name, serviceClusterPath), serve)
	c.whenReady = func() bool {
		if !services.Make(c.groups[0].Replicas) {
			return false
		}
		for _, p := range old {
			if p.State != workload.Gone {
				p.Delete()
			}
		}
		if retired != "" {
			w.Delete(clusterKind.GroupKind(), retired)
		}
		return true
	}
	return c
}
