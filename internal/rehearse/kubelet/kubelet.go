// Package kubelet finds what only a node refuses: a pod that is admitted and placed, but whose containers never start.
package kubelet

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/util/parsers"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// leastMemory is far below what any runtime needs to start a container.
const leastMemory = 1 << 20

// Kubelet judges pods against the objects that exist at the moment.
type Kubelet struct {
	API      *apiserver.Server
	Snapshot *snapshot.Snapshot
	// Refused, if set, reports whether the chart tried in vain to create an object, whose absence is then no second finding.
	Refused func(kind schema.GroupKind, namespace, name string) bool
	// Maker, if set, names something that may yet create or fill an object for a workload, or returns "".
	// It is likely to if the chart gives it the right for that.
	Maker func(Absence) (maker string, likely bool)
}

// Absence is a Secret or a ConfigMap, or a key of it, that a workload needs.
type Absence struct {
	Workload   report.Object
	Kind, Name string
	// AfterInit says that it is read only once an init container has run.
	AfterInit bool
}

// Refusals returns why a workload's pods would not start, with fields as paths in the pod.
func (k Kubelet) Refusals(workload report.Object, namespace string, spec *corev1.PodSpec) []report.Finding {
	findings := k.missing(workload, namespace, spec)
	for path, c := range snapshot.Containers(spec) {
		for _, f := range []*report.Finding{badImage(path, c), tooLittleMemory(path, c), forbiddenRoot(path, c, spec)} {
			if f != nil {
				f.Severity, f.Container = report.Error, c.Name
				f.Message = fmt.Sprintf("container %s of %s %s", c.Name, workload, f.Message)
				findings = append(findings, *f)
			}
		}
	}
	return findings
}

func badImage(path string, c *corev1.Container) *report.Finding {
	_, _, _, err := parsers.ParseImageName(c.Image)
	if err == nil || c.Image == "" {
		return nil
	}
	return &report.Finding{
		Code: "start/invalid-image", Fields: []string{path + ".image"}, Notes: []string{err.Error()},
		Message: fmt.Sprintf("has an invalid image reference, %q", c.Image),
		Help:    "write it as registry/name:tag, with the name in lower case and a tag that is not empty",
	}
}

func tooLittleMemory(path string, c *corev1.Container) *report.Finding {
	limit := c.Resources.Limits.Memory()
	if limit.IsZero() || limit.Value() >= leastMemory {
		return nil
	}
	return &report.Finding{
		Code: "start/memory-limit", Fields: []string{path + ".resources.limits[memory]"},
		Message: fmt.Sprintf("has a memory limit of %s, which is %s: too little to start", limit, report.Count(int(limit.Value()), "byte")),
		Help:    "give the limit a unit, such as Mi or Gi",
	}
}

func forbiddenRoot(path string, c *corev1.Container, spec *corev1.PodSpec) *report.Finding {
	own, pod := ptr.Deref(c.SecurityContext, corev1.SecurityContext{}), ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{})
	if !ptr.Deref(cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot), false) || ptr.Deref(cmp.Or(own.RunAsUser, pod.RunAsUser), -1) != 0 {
		return nil
	}
	return &report.Finding{
		Code: "start/runs-as-root", Fields: []string{path + ".securityContext", "spec.securityContext"},
		Message: "has runAsUser 0, which runAsNonRoot forbids",
		Help:    "run it as a user other than root",
	}
}
