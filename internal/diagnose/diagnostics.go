package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// Diagnostics is a release as it runs now.
type Diagnostics struct {
	Revision  int             `json:"revision"`
	Status    string          `json:"status" doc:"Helm's word for the revision"`
	Summary   string          `json:"summary" doc:"One line: the cause if something is wrong, or else what is awaited"`
	Report    report.Report   `json:"report" doc:"Its verdict is unknown while the release is still starting"`
	Workloads []WorkloadState `json:"workloads"`
	Pods      []PodState      `json:"pods"`
	Services  []ServiceState  `json:"services"`
	Claims    []ClaimState    `json:"claims"`
	Addresses []Address       `json:"addresses"`
	Events    []ClusterEvent  `json:"events" doc:"The latest 100, newest first"`
}

// WorkloadState counts a workload's pods. For a Job, Ready counts completions.
type WorkloadState struct {
	Object  report.Object `json:"object"`
	Hook    bool          `json:"hook,omitempty"`
	Wanted  int32         `json:"wanted"`
	Ready   int32         `json:"ready"`
	Updated int32         `json:"updated"`
	Done    bool          `json:"done" doc:"Up to date and ready, or complete"`
}

// PodState is one pod.
type PodState struct {
	Name       string           `json:"name"`
	Workload   report.Object    `json:"workload"`
	Node       string           `json:"node,omitempty"`
	Status     string           `json:"status" doc:"One word, such as Running or CrashLoopBackOff"`
	Ready      bool             `json:"ready"`
	Restarts   int32            `json:"restarts"`
	CreatedAt  time.Time        `json:"createdAt"`
	Containers []ContainerState `json:"containers"`
}

// ContainerState is one container of a pod.
type ContainerState struct {
	Name     string `json:"name"`
	Image    string `json:"image"`
	Init     bool   `json:"init,omitempty"`
	Status   string `json:"status"`
	Ready    bool   `json:"ready"`
	Restarts int32  `json:"restarts" doc:"Above 0, it has a previous log"`
}

// ServiceState is one Service.
type ServiceState struct {
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	Ports     []string `json:"ports" doc:"Such as 8000/TCP"`
	Endpoints int      `json:"endpoints" doc:"Ready pods behind it"`
}

// ClaimState is one PersistentVolumeClaim.
type ClaimState struct {
	Name         string `json:"name"`
	Status       string `json:"status"`
	Size         string `json:"size"`
	StorageClass string `json:"storageClass,omitempty"`
}

// Diagnose looks at everything once. Its findings quote logs.
func (r *Release) Diagnose(ctx context.Context) (*Diagnostics, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*readTimeout)
	defer cancel()
	o, err := r.observe(ctx)
	if err != nil {
		return nil, err
	}
	a := assess(o)
	a.assessServices()
	r.assessDrift(ctx, a)
	r.quoteLogs(ctx, a)
	d := &Diagnostics{Revision: o.Version, Status: o.Info.Status.String(), Summary: a.summary(), Report: a.report(), Addresses: o.addresses(), Events: o.clusterEvents()}
	d.describe(o)
	return d, nil
}

func (a *assessment) report() report.Report {
	r := report.Report{Findings: a.findings()}
	r.Skip(a.unchecked()...)
	if r.Count(report.Error) > 0 {
		return r
	}
	if a.Info.Status == common.StatusFailed {
		r.Add(report.Finding{
			Code: "run/revision-failed", Severity: report.Warning, Message: fmt.Sprintf("Helm recorded revision %d as failed", a.Version),
			Notes: append([]string{a.secrets.Text(a.Info.Description)}, a.withdrawn()...), Help: "deploy again, or roll back",
		})
		r.Skip(report.Unchecked{What: "how much of the revision was applied", Why: "Helm stops at the first refusal"})
	}
	if !a.ready() {
		r.Skip(report.Unchecked{What: "whether it becomes ready", Why: a.summary()})
	}
	return r
}

func (d *Diagnostics) describe(o *observation) {
	d.Workloads, d.Pods, d.Services, d.Claims = []WorkloadState{}, []PodState{}, []ServiceState{}, []ClaimState{}
	for _, w := range o.workloads {
		d.Workloads = append(d.Workloads, WorkloadState{Object: w.object, Hook: w.hook != nil, Wanted: w.Wanted, Ready: w.Ready, Updated: w.Updated, Done: w.Done})
		for _, pod := range w.allPods() {
			d.Pods = append(d.Pods, podState(w, pod))
		}
	}
	for _, s := range o.releaseServices() {
		state := ServiceState{Name: s.Name, Type: string(s.Spec.Type), Ports: []string{}, Endpoints: o.readyEndpoints(s)}
		for _, port := range s.Spec.Ports {
			state.Ports = append(state.Ports, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
		}
		d.Services = append(d.Services, state)
	}
	for _, c := range o.releaseClaims() {
		d.Claims = append(d.Claims, ClaimState{Name: c.Name, Status: string(c.Status.Phase), Size: wording.Quantity(corev1.ResourceStorage, *c.Spec.Resources.Requests.Storage()), StorageClass: ptr.Deref(c.Spec.StorageClassName, "")})
	}
}

func podState(w *workload, pod *corev1.Pod) PodState {
	state := PodState{Name: pod.Name, Workload: w.object, Node: pod.Spec.NodeName, Status: string(pod.Status.Phase), Ready: podutil.IsPodReady(pod), CreatedAt: pod.CreationTimestamp.Time}
	containers := containersOf(w, pod)
	for _, c := range containers {
		state.Restarts += c.status.RestartCount
		state.Containers = append(state.Containers, ContainerState{Name: c.Name, Image: c.Image, Init: c.init, Status: c.word(), Ready: c.status.Ready, Restarts: c.status.RestartCount})
	}
	if i := slices.IndexFunc(containers, func(c container) bool { return !c.through() }); i >= 0 {
		state.Status = containers[i].word()
	}
	if state.Status = cmp.Or(pod.Status.Reason, state.Status); pod.DeletionTimestamp != nil {
		state.Status = "Terminating"
	}
	return state
}

func (c container) word() string {
	switch state := c.status.State; {
	case state.Running != nil:
		return "Running"
	case state.Terminated != nil:
		return cmp.Or(state.Terminated.Reason, "Terminated")
	default:
		return cmp.Or(c.waiting().Reason, "Pending")
	}
}
