package report

import (
	"slices"
	"strings"
)

// Severity says how much a finding matters.
type Severity string

const (
	// Error means that the release will not run. Where the outcome is uncertain, use Warning.
	Error Severity = "error"
	// Warning means that the release runs, probably not as meant.
	Warning Severity = "warning"
	// Note is only good to know.
	Note Severity = "note"
)

// CompareSeverity puts the graver first.
func CompareSeverity(a, b Severity) int {
	order := []Severity{Error, Warning, Note}
	return slices.Index(order, a) - slices.Index(order, b)
}

// Code is "stage/name", and stable for ever. Each has a page in codes/stage/name.md.
type Code string

// Stage is the part of the code before the slash.
func (c Code) Stage() string {
	stage, _, _ := strings.Cut(string(c), "/")
	return stage
}

// Finding is one cause, however many replicas it hits.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity" enum:"error,warning,note"`
	// Message is a headline that stands alone.
	Message string `json:"message"`
	// Object is the rendered object at fault: the workload, not the pod that it would make.
	Object    *Object `json:"object,omitempty"`
	Container string  `json:"container,omitempty"`
	// Fields are the paths in Object that cause the finding, as Kubernetes writes them:
	// spec.template.spec.containers[0].resources.requests[nvidia.com/gpu]. A path may
	// name a subtree, or a field that the chart leaves out. Tracing starts from these.
	Fields     []string    `json:"fields,omitempty"`
	Shortfalls []Shortfall `json:"shortfalls,omitempty"`
	// LosesData marks a finding that a server deploys only if the request accepts its code. Claims names the PersistentVolumeClaims at stake.
	LosesData bool      `json:"losesData,omitempty" doc:"A server refuses the deployment unless accept names this finding's code"`
	Claims    []string  `json:"claims,omitempty" doc:"The PersistentVolumeClaims whose data is at stake"`
	Template  *Template `json:"template,omitempty"`
	Values    []Value   `json:"values,omitempty"`
	// Notes are facts; Help is the remedy.
	Notes []string `json:"notes,omitempty"`
	Help  string   `json:"help,omitempty"`
	// CommandLine holds the commands and flags, so that the other sentences are right in the console too.
	CommandLine string `json:"commandLine,omitempty" doc:"How to follow the help in a terminal"`
}

// Object names a Kubernetes object. Namespace is set only outside the release's own.
type Object struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

func (o Object) String() string { return o.Kind + " " + o.Name }

// Template is a place in the chart, relative to its root.
type Template struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

// Value is a value that led to a finding, and where it was set.
type Value struct {
	// Path is written as for --set: resources.cpuRequest, env[0].value.
	Path  string `json:"path"`
	Value any    `json:"value"`
	// Layer is the file's name as the user gave it, or a flag or input such as "--set".
	Layer  string `json:"layer"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Label is shown under the value, such as "2 replicas × 6 = 12 CPUs".
	Label string `json:"label,omitempty"`
}

// Shortfall is a resource in contention. Amounts are Kubernetes quantities.
type Shortfall struct {
	// Holder is what sets the bound: "ResourceQuota compute", "LimitRange limits", "node gpu-1".
	Holder   string `json:"holder"`
	Resource string `json:"resource"`
	// Needed is what Object asks for in all, and Free what it could have.
	Needed string `json:"needed"`
	Free   string `json:"free"`
}

// Hidden stands in for a value that is secret, or that the reader may not see.
const Hidden = "(hidden)"
