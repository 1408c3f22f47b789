package health

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"

	helm "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/stop"
)

const (
	// maxDeclared bounds an outline, since any deployer can write a record.
	maxDeclared = 2000
	// stoppedDescription is that of the revisions which stops used to make.
	stoppedDescription = "Stopped"
)

var (
	validKind = regexp.MustCompile(`^[A-Za-z0-9-]{1,63}$`)
	validName = regexp.MustCompile(`^[a-z0-9.-]{0,253}$`)
)

// ref names an object of a release's own namespace.
type ref struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

func refTo(o clustercache.Object) ref { return ref{o.From.Kind.Group, o.From.Kind.Kind, o.GetName()} }

func (r ref) groupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

func (r ref) key() string { return r.groupKind().String() + "/" + r.Name }

func (r ref) String() string { return r.Kind + " " + r.Name }

// outline is what a revision's manifest says of the workloads that should exist. Its JSON is a stored format.
type outline struct {
	Objects []declared `json:"objects,omitempty"`
	// Descriptions is the digest of those that it was read with, if it has custom resources.
	Descriptions string `json:"descriptions,omitempty"`
	Unreadable   bool   `json:"unreadable,omitempty"`
}

// declared is a workload, or a custom resource that may turn out to be one.
type declared struct {
	ref
	// Pods is how many it runs at once, or 0 where the manifest does not tell.
	Pods int `json:"pods,omitempty"`
	// Off says that the chart asks for no pods, and Stopped that a stop has written so into the manifest.
	Off     bool `json:"off,omitempty"`
	Stopped bool `json:"stopped,omitempty"`
	// TTL is how many seconds after its end the cluster removes it.
	TTL *int64 `json:"ttl,omitempty"`
	// Unlikely marks a custom resource that shows no sign of making pods.
	Unlikely bool `json:"unlikely,omitempty"`
	// optional marks one that a revision which is pending or has failed may not have made, or may have deleted.
	optional bool
}

// outlineOf leaves out hooks, which come and go, and objects in other namespaces, of which a tenant may learn nothing.
func outlineOf(stored *helm.Release, namespace string, kinds descriptions) *outline {
	o := &outline{}
	// A document that cannot be read is one that Helm has not applied.
	objects, _ := snapshot.ParseManifest(stored.Manifest)
	for _, object := range objects {
		gvk := object.GroupVersionKind()
		d, custom := declared{ref: ref{gvk.Group, gvk.Kind, object.GetName()}}, clustercache.IsCustom(gvk.GroupKind())
		kind, valid := kinds.Of(object.Unstructured), validKind.MatchString(d.Kind) && validName.MatchString(d.Group) && validName.MatchString(d.Name) && d.Name != ""
		if kind == nil && !custom || !valid || cmp.Or(object.GetNamespace(), namespace) != namespace || len(o.Objects) == maxDeclared {
			continue
		}
		if custom {
			o.Descriptions = kinds.digest
		}
		if d.Unlikely = kind == nil && !rehearse.MayMakePods(object.Unstructured); kind != nil {
			d.read(kind, object.Unstructured)
		}
		if stored.Info.Description == stoppedDescription {
			d.Off, d.Stopped = false, d.Off
		}
		o.Objects = append(o.Objects, d)
	}
	return o
}

func (d *declared) read(kind *workload.Kind, object *unstructured.Unstructured) {
	sets := kind.PodSets(object)
	for _, set := range sets {
		d.Pods += set.Count
	}
	uncounted := slices.ContainsFunc(sets, func(set workload.PodSet) bool { return set.CountPath == "" })
	d.Off = switchedOff(kind, object) || d.Pods == 0 && len(sets) > 0 && !uncounted
	for _, path := range [][]string{{"spec", "ttlSecondsAfterFinished"}, {"spec", "runPolicy", "ttlSecondsAfterFinished"}} {
		if seconds, found, _ := unstructured.NestedInt64(object.Object, path...); found && kind.Finishes {
			d.TTL = &seconds
		}
	}
}

// switchedOff goes by the first of a stop's settings. The others only make that one safe.
func switchedOff(kind *workload.Kind, object *unstructured.Unstructured) bool {
	return len(kind.Stop) > 0 && stop.Holds(object, kind.Stop[:1])
}

// combine gives the workloads of a release whose last revision may have replaced the deployed one, in part or not at all.
func combine(last, deployed *outline) []declared {
	if deployed == nil || deployed == last {
		return last.Objects
	}
	earlier := map[ref]declared{}
	for _, d := range deployed.Objects {
		earlier[d.ref] = d
	}
	var all []declared
	for _, d := range last.Objects {
		before, found := earlier[d.ref]
		d.optional, d.Off = !found, d.Off || before.Off
		all = append(all, d)
		delete(earlier, d.ref)
	}
	for _, d := range deployed.Objects {
		if _, left := earlier[d.ref]; left {
			d.optional = true
			all = append(all, d)
		}
	}
	return all
}

// descriptions is a registry, with a digest that changes when an admin describes a kind.
type descriptions struct {
	workload.Registry
	digest string
}

func describe(registry workload.Registry) descriptions {
	var texts []string
	for _, kind := range registry {
		texts = append(texts, kind.String(), kind.Description)
	}
	return descriptions{registry, digest(texts)}
}

func (o *outline) fits(kinds descriptions) bool {
	return o != nil && (o.Descriptions == "" || o.Descriptions == kinds.digest)
}

func digest(texts []string) string {
	hash := sha256.New()
	for _, text := range texts {
		hash.Write([]byte(text + "\x00"))
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
