// Package usage adds up by day the CPUs, memory and accelerators that pods have held, with whose they were and what they cost.
package usage

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/price"
	"github.com/berth-sh/berth/internal/workspace"
)

// DailyUse is what one workspace held on one day, on all clusters, or the part of that which Period.By names.
type DailyUse struct {
	Day            string   `json:"day" format:"date" doc:"In UTC. Of a total, the first day with any use"`
	Workspace      string   `json:"workspace"`
	Instance       string   `json:"instance,omitempty" doc:"By instance. Absent for the pods of no instance, and Unknown for use from before Berth recorded it"`
	Deployer       string   `json:"deployer,omitempty" doc:"By deployer: a user, Helm or Unknown. Absent for the pods of no instance"`
	Accelerator    string   `json:"accelerator,omitempty" doc:"By accelerator: its type, or Unknown. Absent for the row of CPUs and memory"`
	CPUHours       float64  `json:"cpuHours"`
	MemoryGiBHours float64  `json:"memoryGiBHours"`
	GPUHours       float64  `json:"gpuHours" doc:"Of all accelerators. A share of a card counts as that share"`
	Cost           *float64 `json:"cost,omitempty" doc:"Of the hours that have a price. Absent if none has"`
	Currency       string   `json:"currency,omitempty"`
	Unpriced       []string `json:"unpriced,omitempty" doc:"What the cost leaves out for want of a price: cpu, memory, or types of accelerators"`
}

// By is a way to divide a workspace's use.
type By string

// With any of these, what costs in several currencies has a row for each.
const (
	ByWorkspace   By = "workspace"
	ByInstance    By = "instance"
	ByDeployer    By = "deployer"
	ByAccelerator By = "accelerator"
)

// Part is the row's instance, deployer or type.
func (u DailyUse) Part() string { return u.Instance + u.Deployer + u.Accelerator }

// Period chooses the figures.
type Period struct {
	From      string `query:"from" format:"date" doc:"The first day; 30 days ago unless given"`
	To        string `query:"to" format:"date" doc:"The last day; today unless given"`
	Workspace string `query:"workspace"`
	By        By     `query:"by" enum:"workspace,instance,deployer,accelerator" doc:"Divides each workspace's use, with a row for each currency, in pages. Without it, a workspace has one row a day, which has no cost if that is in several currencies, and there is one page"`
	Total     bool   `query:"total" doc:"One row for the whole period in place of one for each day. It implies by workspace, unless by is given"`
}

// Release is an instance's on its cluster.
type Release struct{ Namespace, Name string }

// Meter samples use and reports it.
type Meter struct {
	DB         *db.DB
	Caches     *clustercache.Caches
	Workspaces *workspace.Workspaces
	// Deployers names, for each instance on a cluster, the person who made it run.
	Deployers func(ctx context.Context, cluster string) (map[Release]string, error)
	// Releases returns a way to find the release of a pod on a cluster that has instances. It gives "" for a pod of none.
	Releases func(ctx context.Context, cluster string) func(*corev1.Pod) string
}

func (m *Meter) prices() price.Store { return price.Store{DB: m.DB} }
