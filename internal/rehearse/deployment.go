// Package rehearse plays one deployment on a copy-on-write view of a snapshot: Helm applies, controllers
// make pods, the API server admits them and the scheduler places them, until nothing moves. It does no I/O.
package rehearse

import (
	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Deployment is a rendered release and the way in which it is applied. A rehearsal never changes it.
type Deployment struct {
	// Release is empty for plain manifests, which are applied as kubectl does: with no record,
	// ownership or removal. Whether a release is installed or upgraded follows from the snapshot.
	Release   string
	Namespace string
	// CRDs are the contents of crds/. As a rule, only an install applies them.
	CRDs []Object
	// Hooks may be in any order, and for any event.
	Hooks []Hook
	// Objects are in the order in which Helm applies them.
	Objects []Object
	// RecordSize is the size in bytes of the release as Helm stores it (JSON, gzip, base64), or 0 if unknown.
	RecordSize int
	// RollbackTo is the revision whose Hooks and Objects these are, or 0 unless this is a rollback.
	RollbackTo int
	Options    Options
	// Mutate, if set, changes each new pod before admission, as a cluster's webhooks would.
	Mutate func(Origin, *corev1.Pod) `json:"-"`
}

// Object is one rendered document. Its namespace may be left out.
type Object = snapshot.Declared

// Hook is an object that Helm creates at some event, outside the release's manifest.
type Hook struct {
	Object
	Events         []release.HookEvent
	Weight         int
	DeletePolicies []release.HookDeletePolicy
}

// Options are the flags of Helm that can change the outcome.
type Options struct {
	// ServerSide is "true", "false", or else "auto": server-side on install, and as before on upgrade.
	ServerSide      string
	ForceConflicts  bool
	ForceReplace    bool
	TakeOwnership   bool
	CreateNamespace bool
	SkipCRDs        bool
	NoHooks         bool
	// KeepClaims deploys as Berth's server does. It deletes a claim only once the release has come up, and never
	// one that came with a failed revision. It removes the other objects that failed revisions left.
	KeepClaims bool
	// UpgradeCRDs applies crds/ on an upgrade too, which Flux can do and Helm cannot.
	UpgradeCRDs bool
	// NoWait says that nothing waits for the release, as with Flux's disableWait.
	NoWait bool
	// SkipValidation is --disable-openapi-validation.
	SkipValidation bool
	// MaxHistory is --history-max: 0 keeps every revision. Helm's command line passes 10.
	MaxHistory int
	// Driver is HELM_DRIVER, which says where releases are stored.
	Driver string
}

// RecordKind is the kind of object in which Helm stores a revision, or "" if that is outside the cluster.
func (o Options) RecordKind() string {
	return map[string]string{"": "Secret", "secret": "Secret", "secrets": "Secret", "configmap": "ConfigMap", "configmaps": "ConfigMap"}[o.Driver]
}

// Result is what a rehearsal saw.
type Result struct {
	// Findings carry Object, Fields, Shortfalls and Template.File, but no Values.
	Findings   []report.Finding
	Unchecked  []report.Unchecked
	Quota      []report.QuotaUse
	Placements []report.Placement
	// Restarts are the workloads whose running pods are replaced.
	Restarts []report.Object
	// Removed are the objects that the deployment deletes.
	Removed []report.Object
	// Claims are those that hold data already, and that the release goes on to state or to mount.
	Claims []*unstructured.Unstructured
	// Pods holds one pod for each workload that makes any, as its controller sends it, for dry runs.
	Pods []Pod
}

// Pod is a pod that a workload would make.
type Pod struct {
	Origin
	Pod *corev1.Pod
}

// Origin names one pod template.
type Origin = controllers.Origin
