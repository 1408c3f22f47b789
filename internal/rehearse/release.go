// Package rehearse plays releases on a simulated cluster: an applier sends the objects, controllers make
// pods, the API server admits them and the scheduler places them, until nothing moves. It does no I/O.
package rehearse

import (
	"context"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Release is a rendered chart, or plain manifests, and the way in which they are applied. A rehearsal never changes it.
type Release struct {
	// Name is empty for plain manifests. Whether Helm installs or upgrades follows from the snapshot.
	Name, Namespace string
	// Applier is Helm if left nil.
	Applier Applier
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

// Applier is a program that applies releases: Helm, Flux, Kubectl or ArgoCD.
type Applier interface {
	// KeepsHistory reports whether it stores the release as Helm does, and lets the chart look at the cluster.
	KeepsHistory() bool
	// prepare reads what it needs of the cluster once. What it returns may be played any number of times.
	prepare(*snapshot.Snapshot, Release) func(*play)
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

// Options are the flags of Helm that can change the outcome. The other appliers take those that they have too.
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
	// Resume plays a resume by Berth's server, which puts the objects in the place of the live ones and makes no revision.
	Resume bool
	// SkipValidation is --disable-openapi-validation.
	SkipValidation bool
	// MaxHistory is --history-max: 0 keeps every revision. Helm's command line passes 10.
	MaxHistory int
	// Driver is HELM_DRIVER, which says where releases are stored.
	Driver string
	Wait   WaitStrategy
	// HelmVersion, such as v3.19.0, is that of the program which deploys, or "" for the Helm that is compiled in.
	HelmVersion string
	// StorageNamespace is where Flux stores the release, if not in its own namespace.
	StorageNamespace string
}

// Helm3 reports whether Helm 3 deploys.
func (o Options) Helm3() bool { return strings.HasPrefix(o.HelmVersion, "v3.") }

// RecordKind is the kind of object in which Helm stores a revision, or "" if that is outside the cluster.
func (o Options) RecordKind() string {
	return map[string]string{"": "Secret", "secret": "Secret", "secrets": "Secret", "configmap": "ConfigMap", "configmaps": "ConfigMap"}[o.Driver]
}

// Result is what the rehearsal of one release saw.
type Result struct {
	cause.Outcome
	controllers.Summary
	Quota []cause.QuotaUse
	// Removed are the objects that the release deletes.
	Removed []cause.Ref
	// Claims are those that hold data already, and that the release goes on to state or to mount.
	Claims []*unstructured.Unstructured

	footprint *footprint
	outlook   func() *Outlook
	miswired  func(context.Context) []cause.Cause
}

// Pod is a pod that a workload would make.
type Pod = controllers.Pod

// Origin names one pod template.
type Origin = controllers.Origin

// HookEvents are those on which Helm runs the release's hooks: the one before its objects, and the one after. It may run none.
func (r Release) HookEvents(upgrade bool) []release.HookEvent {
	switch {
	case r.Options.NoHooks:
		return nil
	case r.RollbackTo > 0:
		return []release.HookEvent{release.HookPreRollback, release.HookPostRollback}
	case upgrade:
		return []release.HookEvent{release.HookPreUpgrade, release.HookPostUpgrade}
	}
	return []release.HookEvent{release.HookPreInstall, release.HookPostInstall}
}

// Rendered are the objects and then the hooks: all that values can change, which leaves out crds/.
func (r Release) Rendered() []Object {
	objects := slices.Clone(r.Objects)
	for _, hook := range r.Hooks {
		objects = append(objects, hook.Object)
	}
	return objects
}

// manifests are the objects in some documents, with Lists unpacked.
func manifests(documents ...Object) (objects []*unstructured.Unstructured) {
	for _, document := range documents {
		objects = append(objects, snapshot.Flatten(document.Unstructured)...)
	}
	return objects
}
