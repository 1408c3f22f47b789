package diagnose

import (
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

const whetherReady = "whether it becomes ready"

// Diagnostics is a release as it runs now.
type Diagnostics struct {
	Revision  int             `json:"revision"`
	Status    string          `json:"status" doc:"Helm's word for the revision"`
	Summary   string          `json:"summary" doc:"One line: the cause if something is wrong, or else what is awaited"`
	Report    report.Report   `json:"report" doc:"Its verdict is unknown while the release is still starting"`
	Workloads []WorkloadState `json:"workloads"`
	Pods      []PodState      `json:"pods"`
	Queues    []QueueState    `json:"queues" doc:"The workloads that Kueue has admitted or holds back"`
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
	if err := r.readHeldDevices(ctx, o); err != nil {
		return nil, err
	}
	d.describe(o)
	return d, nil
}

// Unrecorded stands for a release that an operation is working on while Helm has no record of it.
func Unrecorded(status string) *Diagnostics {
	d := &Diagnostics{Status: status, Summary: "Helm has no record of it now", Addresses: []Address{}, Events: []ClusterEvent{}}
	d.Report.Skip(report.Unchecked{What: whetherReady, Why: d.Summary})
	d.describe(newObservation(&revision{}))
	return d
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
			Notes: append([]string{a.inWords(a.Info.Description)}, a.withdrawn()...), Help: "deploy again, or roll back",
		})
		r.Skip(report.Unchecked{What: "how much of the revision was applied", Why: "Helm stops at the first refusal"})
	}
	if !a.ready() {
		r.Skip(report.Unchecked{What: whetherReady, Why: a.summary()})
	}
	return r
}

func (d *Diagnostics) describe(o *observation) {
	d.Workloads, d.Pods, d.Queues, d.Services, d.Claims = []WorkloadState{}, []PodState{}, []QueueState{}, []ServiceState{}, []ClaimState{}
	for _, w := range o.workloads {
		d.Workloads = append(d.Workloads, WorkloadState{Object: w.object, Hook: w.hook != nil, Wanted: w.Wanted, Ready: w.Ready, Updated: w.Updated, Done: w.Done})
		for _, pod := range w.allPods() {
			d.Pods = append(d.Pods, o.podState(w, pod))
		}
		d.Queues = append(d.Queues, o.queueStates(w)...)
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
