// Package usage adds up, by day and workspace, the CPUs and GPUs that pods have held.
package usage

import (
	"context"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/workspace"
)

// DailyUse is what one workspace held on one day, on all clusters.
type DailyUse struct {
	Day       string  `json:"day" format:"date" doc:"In UTC"`
	Workspace string  `json:"workspace"`
	CPUHours  float64 `json:"cpuHours"`
	GPUHours  float64 `json:"gpuHours"`
}

// Period chooses the figures.
type Period struct {
	From      string `query:"from" format:"date" doc:"The first day; 30 days ago unless given"`
	To        string `query:"to" format:"date" doc:"The last day; today unless given"`
	Workspace string `query:"workspace"`
}

// Meter samples use and reports it.
type Meter struct {
	// Watched, if set, gives a namespace's pods from a watch that is current. That spares a sample the listing of every pod.
	Watched func(cluster, namespace string) (pods []*corev1.Pod, current bool)

	db         *db.DB
	clusters   *cluster.Clusters
	workspaces *workspace.Workspaces
}

// New returns the meter kept in d.
func New(d *db.DB, clusters *cluster.Clusters, workspaces *workspace.Workspaces) *Meter {
	return &Meter{db: d, clusters: clusters, workspaces: workspaces}
}

// Read returns, by day and then workspace, the figures that the caller may see. Days with no use are left out.
func (m *Meter) Read(ctx context.Context, caller authz.Caller, period Period) ([]DailyUse, error) {
	if period.From == "" {
		period.From = db.Now().AddDate(0, 0, -30).Format(time.DateOnly)
	}
	scan := func(row db.Row) (u DailyUse, err error) {
		err = row.Scan(&u.Day, &u.Workspace, &u.CPUHours, &u.GPUHours)
		return u, err
	}
	// A member sees nothing of an earlier workspace that had the same name.
	return db.All(ctx, m.db, scan, `SELECT day, workspace, cpu_hours, gpu_hours FROM daily_use u
		WHERE day >= $1 AND ($2 = '' OR day <= $2) AND $3 IN ('', workspace) AND $4 IN ('', workspace) AND ($5 OR EXISTS (
			SELECT 1 FROM members m JOIN workspaces w ON w.name = m.workspace
			WHERE m.username = $6 AND w.name = u.workspace AND substr(CAST(w.created_at AS TEXT), 1, 10) <= u.day))
		ORDER BY day, workspace`, period.From, period.To, period.Workspace, caller.Only, caller.Admin, caller.Name)
}

// WriteCSV writes the figures so that a spreadsheet takes no cell for a formula.
func WriteCSV(w io.Writer, figures []DailyUse) error {
	rows := [][]string{{"day", "workspace", "cpu_hours", "gpu_hours"}}
	for _, u := range figures {
		rows = append(rows, []string{u.Day, asText(u.Workspace), strconv.FormatFloat(u.CPUHours, 'f', 3, 64), strconv.FormatFloat(u.GPUHours, 'f', 3, 64)})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// asText holds whatever the rules for names become.
func asText(cell string) string {
	if strings.IndexAny(cell, "=+-@\t\r") == 0 {
		return "'" + cell
	}
	return cell
}
