package operator

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// Object is something besides a pod that an operator creates.
type Object struct {
	runtime.Object
	// Path is where the resource holds the whole object, and PodTemplate where it holds only its pod template.
	Path, PodTemplate string
	// Field is what asks for the object, if the resource holds none of it.
	Field string
}

// HeadlessService is what operators make to give their pods names.
func HeadlessService(name string) Object {
	return Object{Object: &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}}
}

// Objects are made in turn, unless they exist. One that is refused holds up the rest, and is tried again later.
type Objects struct {
	missing   []Object
	refusal   []cause.Cause
	refusedAt int
}

// Needs lists objects that are yet to be made.
func Needs(objects ...Object) *Objects { return &Objects{missing: objects} }

// Make reports whether they all exist. If not, the set is Blocked.
func (o *Objects) Make(set *workload.Replicas) bool {
	for len(o.missing) > 0 && o.refusedAt != set.RetryEpoch() {
		if o.refusal = o.missing[0].create(set); o.refusal != nil {
			o.refusedAt = set.RetryEpoch()
			break
		}
		o.missing = o.missing[1:]
	}
	if len(o.missing) > 0 && set.Blocked == nil {
		set.Blocked = o.refusal
	}
	return len(o.missing) == 0
}

// create returns the refusals that are certain.
func (o Object) create(set *workload.Replicas) (certain []cause.Cause) {
	_, refusal := set.Create(set, o.DeepCopyObject(), o.Path)
	for _, c := range refusal {
		switch c.Fields = o.inResource(c.Fields); {
		case c.Rule == cause.AlreadyExists:
		case c.InStage("security"):
			// The real object has more labels and annotations, and comes from the operator's account.
			set.Report(c.Doubted(cause.Doubt{Gap: set.Gap(cause.OperatorsObject, cause.RefusedInOutline, c.Made.Kind.Kind)}))
		default:
			certain = append(certain, c)
		}
	}
	return certain
}

func (o Object) inResource(fields []string) (paths []string) {
	if o.Path != "" {
		return fields
	}
	for _, field := range fields {
		if rest, found := strings.CutPrefix(field, "spec.template"); found && o.PodTemplate != "" {
			paths = append(paths, o.PodTemplate+rest)
		} else if field == "metadata.name" {
			paths = append(paths, field)
		}
	}
	if o.Field != "" {
		paths = append(paths, o.Field)
	}
	return paths
}
