package instance

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/berth-sh/berth/internal/report"
)

// DeployRequest is the body of a check, an install and an upgrade alike.
type DeployRequest struct {
	Name       string  `json:"name,omitempty" doc:"The release's name. An upgrade has it in its path"`
	Cluster    string  `json:"cluster,omitempty" doc:"May be left out if the workspace has one binding, or the instance exists"`
	Chart      string  `json:"chart,omitempty" doc:"A registry's name, a slash, and the chart's path there. An upgrade without it keeps the chart"`
	Version    string  `json:"version,omitempty" doc:"A version or a range. Left out: the newest if chart is given, and else the instance's"`
	Preset     *string `json:"preset,omitempty" doc:"Left out: the instance's, or the workspace's default. Empty: none"`
	ValuesYAML string  `json:"valuesYaml,omitempty"`
	Values     Values  `json:"values,omitempty" doc:"Wins over valuesYaml. An upgrade replaces all earlier values with these two"`
	OnConflict string  `json:"onConflict,omitempty" enum:"warn,reject" doc:"What to do where values and valuesYaml differ. Default: warn"`
	Lifetime   string  `json:"lifetime,omitempty" example:"72h" doc:"Stop the instance this long from now. Left out: unchanged, or the workspace's default"`
	Options
	WaitOptions
}

// WaitOptions let an install, an upgrade or a resume wait in line. A check ignores them.
type WaitOptions struct {
	WhenFree   bool   `json:"whenFree,omitempty" doc:"If only room is lacking, wait in line and start once there is room. The lifetime and the timeout count from then"`
	WaitAtMost string `json:"waitAtMost,omitempty" example:"24h" doc:"How long to wait in line before giving up. Default: 24h; at most 720h"`
}

// Options are common to the operations that are checked first.
type Options struct {
	BaseRevision int           `json:"baseRevision,omitempty" minimum:"0" doc:"Refuse unless this is still the latest revision"`
	Reviewed     string        `json:"reviewed,omitempty" maxLength:"100" doc:"The basis of the report that the user has confirmed. Refuse if the instance, the chart or the preset has changed since"`
	Accept       []report.Code `json:"accept,omitempty" maxItems:"100" doc:"The codes of findings that the user has seen. A deployment that would lose data is refused without them"`
	Override     bool          `json:"override,omitempty" doc:"Deploy although the check fails. For owners only, and audited"`
	Timeout      string        `json:"timeout,omitempty" example:"30m" doc:"How long the workloads may take to become ready. Default: 30m; at most 6h"`
}

// CheckRequest asks whether a deployment would run.
type CheckRequest struct {
	DeployRequest
	ChartArchive []byte `json:"chartArchive,omitempty" doc:"A packaged chart to check in place of chart"`
}

// RollbackRequest asks for an earlier revision.
type RollbackRequest struct {
	Revision int `json:"revision,omitempty" minimum:"0" doc:"Left out: the last one before the latest that ran"`
	Options
}

// ResumeRequest starts a stopped instance again.
type ResumeRequest struct {
	Lifetime string `json:"lifetime,omitempty" example:"72h" doc:"Stop the instance this long from now. Left out: unchanged, or a new lifetime if it has expired"`
	Options
	WaitOptions
}

// UninstallOptions say what an uninstall leaves out, or does besides.
type UninstallOptions struct {
	NoHooks       bool `query:"noHooks" doc:"Skip the chart's delete hooks, as when one of them keeps failing"`
	DeleteVolumes bool `query:"deleteVolumes" doc:"Also delete the instance's PersistentVolumeClaims, with their data. Without it they are kept"`
}

// AdoptRequest names a Helm release that is already in a binding.
type AdoptRequest struct {
	Cluster  string `json:"cluster,omitempty" doc:"May be left out if the workspace has one binding"`
	Chart    string `json:"chart,omitempty" doc:"Where later upgrades find the chart: a registry's name, a slash, and its path there"`
	TakeOver bool   `json:"takeOver,omitempty" doc:"First mark as failed a revision that a killed Helm program has left unfinished"`
}

// TakeOverRequest names the unfinished revision that an owner has seen.
type TakeOverRequest struct {
	Revision int `json:"revision,omitempty" minimum:"0" doc:"Refuse if the unfinished revision is another. Left out: whichever it is"`
}

// Values are Helm values whose numbers keep the digits that they were sent with.
type Values map[string]any

// UnmarshalJSON reads numbers as json.Number.
func (v *Values) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(v))
}

// Ref names an instance.
type Ref struct {
	Workspace string `path:"workspace"`
	Name      string `path:"name"`
}

func (r Ref) String() string { return "instance " + r.Name + " in workspace " + r.Workspace }

// Filter narrows a list of instances. An empty field matches everything.
type Filter struct {
	Search        string      `query:"search" maxLength:"100" doc:"Part of the name"`
	Cluster       string      `query:"cluster"`
	Status        string      `query:"status"`
	Health        HealthState `query:"health" enum:"healthy,progressing,queued,degraded,completed,stopped,missing,unknown"`
	ExpiresBefore time.Time   `query:"expiresBefore" doc:"Only those that run, and will be stopped before this time"`
}
