package grant

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/report"
)

// Refusal is one thing that an object asks for, and that its workspace was not granted.
type Refusal struct {
	Code report.Code
	// Name is that of the thing, such as a priority class.
	Name      string
	Fields    []string
	Container string
	// Problem continues a sentence that begins with the object. Command is what an admin runs to grant it.
	Problem, Command string
	// Instead is a remedy that needs no admin.
	Instead string
}

// Finding words the refusal of an object.
func (r Refusal) Finding(object report.Object) report.Finding {
	return report.Finding{
		Code: r.Code, Severity: report.Error, Object: &object, Container: r.Container, Fields: r.Fields,
		Message: fmt.Sprintf("%s %s", object, r.Problem),
		Help:    r.Instead + ", or ask an admin to allow it for the workspace", CommandLine: "have an admin run `" + r.Command + "`",
	}
}

func (t Terms) refuse(by *rule, what string, fields ...string) Refusal {
	return Refusal{
		Code: by.code, Name: what, Fields: fields, Instead: by.instead,
		Problem: strings.NewReplacer("WHAT", what, "WORKSPACE", t.Workspace).Replace(by.problem),
		Command: strings.NewReplacer("WHAT", shellWord(what), "WORKSPACE", t.Workspace).Replace(by.command),
	}
}

var plainWord = regexp.MustCompile(`^[\w./:=+@-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// merged makes one refusal of those that are about the same thing.
func merged(refusals []Refusal) (distinct []Refusal) {
	for _, r := range refusals {
		if i := slices.IndexFunc(distinct, func(d Refusal) bool { return d.Code == r.Code && d.Name == r.Name }); i >= 0 {
			distinct[i].Fields = append(distinct[i].Fields, r.Fields...)
		} else {
			distinct = append(distinct, r)
		}
	}
	return distinct
}

// judges are by Kind.group. Their old object is empty for a new one.
var judges = map[string]func(t Terms, object, old *unstructured.Unstructured) []Refusal{
	"Service":                               Terms.judgeService,
	"ResourceClaim.resource.k8s.io":         Terms.judgeClaim,
	"ResourceClaimTemplate.resource.k8s.io": Terms.judgeClaim,
	"ServiceMonitor.monitoring.coreos.com":  Terms.judgeMonitor,
	"ScaledObject.keda.sh":                  Terms.judgeScaler,
	"ScaledJob.keda.sh":                     Terms.judgeScaler,
	"RayService.ray.io":                     Terms.judgeRayService,
	"PodMonitor.monitoring.coreos.com":      Terms.judgeMonitor,
}

// Judges reports whether Judge has anything to say about a kind. Pods have JudgePod, and hosts JudgeHosts.
func Judges(kind schema.GroupKind) bool { return judges[kind.String()] != nil }

// Judge returns what the cluster refuses in an object. old is nil for a new one.
func (t Terms) Judge(object, old *unstructured.Unstructured) []Refusal {
	judge := judges[object.GroupVersionKind().GroupKind().String()]
	if judge == nil {
		return nil
	}
	if old == nil {
		old = &unstructured.Unstructured{}
	}
	return merged(judge(t, object, old))
}

// at follows a path of keys, and gives the zero value where that leads nowhere or to another type.
func at[T any](value any, path ...string) T {
	for _, key := range path {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	found, _ := value.(T)
	return found
}
