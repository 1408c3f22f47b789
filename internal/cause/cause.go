// Package cause is what a rehearsal finds, as typed facts without wording. Tracing, fixes and the
// verdict read their fields, and package wording alone turns them into sentences.
package cause

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/report"
)

// Cause is one reason why a release does not run, or not as meant, however many replicas it hits.
type Cause struct {
	Rule   Rule
	Effect Effect
	// Object is the rendered object at fault: the workload, not the pod that it would make. It is zero for the release as a whole.
	Object Ref
	// Made is what Object's controller makes, if the rule refused that and not Object itself.
	Made Ref
	// Related is the other object that the rule is about: the one that refuses, or that is missing.
	Related   Ref
	Container string
	// Fields are the paths in Object that lead to the cause, as Kubernetes writes them:
	// spec.template.spec.containers[0].resources.requests[nvidia.com/gpu].
	Fields []string
	// Elsewhere are the fields of other objects that lead to it too, such as the count in a ResourceClaimTemplate.
	Elsewhere  []Field
	Shortfalls []Shortfall
	// Detail is a name, a value, or Kubernetes' own reply, as the rule says. It is shown and never parsed.
	Detail string
	// Transient says that others hold the room that is lacking, so that waiting could end the cause.
	Transient bool
	Notes     []Note
	// Doubts are why the cause may not hold. Without any, it is certain.
	Doubts []Doubt
}

// Field is a path in an object.
type Field struct {
	Object Ref
	Path   string
}

// Rule is what refused. A rule with particulars is a struct, and any other is a constant of type Simple.
type Rule interface {
	Code() report.Code
}

// Simple is a finding's code. Where rules share a code, a third part tells them apart.
type Simple string

// Code drops the third part.
func (s Simple) Code() report.Code {
	return report.Code(strings.Join(strings.Split(string(s), "/")[:2], "/"))
}

// Effect is what a cause does to the release, if it holds.
type Effect int

const (
	// Blocks means that the release does not run.
	Blocks Effect = iota
	// Degrades means that it runs, probably not as meant.
	Degrades
	// Informs is only good to know.
	Informs
)

// Code is the code of the cause's finding.
func (c Cause) Code() report.Code { return c.Rule.Code() }

// InStage reports whether the code belongs to one of the stages.
func (c Cause) InStage(stages ...string) bool { return slices.Contains(stages, c.Code().Stage()) }

// In reports whether one of some causes has the same code and object.
func (c Cause) In(causes []Cause) bool {
	return slices.ContainsFunc(causes, func(other Cause) bool { return other.Code() == c.Code() && other.Object == c.Object })
}

// Under turns a cause about an object that a controller makes into one about its owner, which holds
// that object's template at a path.
func (c Cause) Under(owner Ref, templatePath string) Cause {
	if c.Object != owner && c.Made == (Ref{}) {
		c.Made = c.Object
	}
	c.Object, c.Fields = owner, Paths(templatePath, c.Fields...)
	return c
}

// Paths puts fields below a path, which may be empty.
func Paths(parent string, fields ...string) []string {
	fields = slices.Clone(fields)
	for i, field := range fields {
		fields[i] = strings.TrimPrefix(parent+"."+field, ".")
	}
	return fields
}

// Ref identifies an object. Namespace is empty only for a kind that has none, or that the cluster does not serve.
type Ref struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// RefTo identifies an object by what it says of itself.
func RefTo(object *unstructured.Unstructured) Ref {
	return Ref{object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName()}
}

// ControllerOf identifies an object's controller. For an orphan, it has only the namespace.
func ControllerOf(object metav1.Object) Ref {
	controller := Ref{Namespace: object.GetNamespace()}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		controller.Kind, controller.Name = schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), owner.Name
	}
	return controller
}

// Names reports whether a manifest, which may leave out its namespace or state one in vain, is that of the object.
func (r Ref) Names(manifest *unstructured.Unstructured) bool {
	stated := RefTo(manifest)
	return r.Name == stated.Name && r.Kind == stated.Kind && (r.Namespace == stated.Namespace || r.Namespace == "" || stated.Namespace == "")
}

// Shortfall is a resource of which an object needs more than it can have.
type Shortfall struct {
	// Holder sets the bound: a ResourceQuota, a LimitRange, a ClusterQueue or a Node. A Node without a name stands for all.
	Holder Ref
	// Flavor is the ResourceFlavor of a ClusterQueue.
	Flavor   string
	Resource corev1.ResourceName
	// Needed is what the object asks for in all, and Free what it could have, which is negative under a quota that is overdrawn.
	Needed, Free resource.Quantity
	// Hard is a ResourceQuota's whole bound.
	Hard resource.Quantity
	// Own is how much of that the object's other pods take, which is neither in Needed nor in Free.
	Own resource.Quantity
	// Count, if set, is the number of pods or claims that need Each.
	Count int
	Each  resource.Quantity
}

// Lacking is how much more the holder would have to give.
func (s Shortfall) Lacking() resource.Quantity {
	lacking := s.Needed.DeepCopy()
	lacking.Sub(s.Free)
	return lacking
}

// Note is a further fact about a cause, often added by a later stage than the one that found it.
type Note struct {
	Topic  Topic
	Object Ref
	// Detail is a name, and Amount a quantity of the resource of that name or else a count, as the topic says.
	Detail    string
	Amount    resource.Quantity
	Container string
	// Cause is another cause that the note repeats.
	Cause *Cause
}

// Topic says what a Note tells.
type Topic string

// With returns the cause with more notes.
func (c Cause) With(notes ...Note) Cause {
	c.Notes = slices.Concat(c.Notes, notes)
	return c
}

// HasNote reports whether the cause has a note on a topic.
func (c Cause) HasNote(topic Topic) bool {
	return slices.ContainsFunc(c.Notes, func(note Note) bool { return note.Topic == topic })
}

// QuotaUse follows one key of one ResourceQuota through a release.
type QuotaUse struct {
	Quota                     string
	Resource                  corev1.ResourceName
	Hard, Before, Peak, After resource.Quantity
}

// Placement is a node that takes pods of a workload.
type Placement struct {
	Workload Ref
	Node     string
	Pods     int
}
