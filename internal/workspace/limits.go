package workspace

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/apis/core"
	kubecorev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/berth-sh/berth/internal/fault"
)

// Limits bound each container, pod and claim, as a LimitRange does.
type Limits struct {
	Container Bounds `json:"container,omitzero" required:"false"`
	Pod       Bounds `json:"pod,omitzero" required:"false"`
	Claim     Bounds `json:"claim,omitzero" required:"false"`
}

// Bounds are by resource: cpu, memory, storage. Only containers have defaults.
type Bounds struct {
	Min            Amounts `json:"min,omitempty"`
	Max            Amounts `json:"max,omitempty"`
	DefaultLimit   Amounts `json:"defaultLimit,omitempty"`
	DefaultRequest Amounts `json:"defaultRequest,omitempty"`
	MaxRatio       Amounts `json:"maxRatio,omitempty" doc:"The most that a limit may be, in multiples of its request"`
}

// Lists names the parts of the limits, as in container.max.
func (l *Limits) Lists() map[string]*Amounts {
	lists := map[string]*Amounts{}
	for kind, b := range map[string]*Bounds{"container": &l.Container, "pod": &l.Pod, "claim": &l.Claim} {
		lists[kind+".min"], lists[kind+".max"], lists[kind+".maxRatio"] = &b.Min, &b.Max, &b.MaxRatio
		lists[kind+".defaultLimit"], lists[kind+".defaultRequest"] = &b.DefaultLimit, &b.DefaultRequest
	}
	return lists
}

// limitKinds name the items of the LimitRange, in order.
var limitKinds = []string{"container", "pod", "claim"}

// limitRange returns the object as the API server will store it.
func (p Policy) limitRange(meta metav1.ObjectMeta) (*corev1.LimitRange, error) {
	container, errContainer := p.Limits.Container.item(corev1.LimitTypeContainer, "limits.container")
	pod, errPod := p.Limits.Pod.item(corev1.LimitTypePod, "limits.pod")
	claim, errClaim := p.Limits.Claim.item(corev1.LimitTypePersistentVolumeClaim, "limits.claim")
	if err := errors.Join(errContainer, errPod, errClaim); err != nil {
		return nil, err
	}
	p.addDefaults(&container, pod)
	limitRange := &corev1.LimitRange{ObjectMeta: meta, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{container, pod}}}
	if len(claim.Min)+len(claim.Max) > 0 { // An item for claims is not valid without a bound.
		limitRange.Spec.Limits = append(limitRange.Spec.Limits, claim)
	}
	kubecorev1.SetObjectDefaults_LimitRange(limitRange)
	return limitRange, nil
}

func (b Bounds) item(kind corev1.LimitType, field string) (corev1.LimitRangeItem, error) {
	var errs []error
	parse := func(amounts Amounts, name string) corev1.ResourceList {
		list, err := amounts.parse(field + "." + name)
		errs = append(errs, err)
		return list
	}
	item := corev1.LimitRangeItem{
		Type: kind, Min: parse(b.Min, "min"), Max: parse(b.Max, "max"), MaxLimitRequestRatio: parse(b.MaxRatio, "maxRatio"),
		Default: parse(b.DefaultLimit, "defaultLimit"), DefaultRequest: parse(b.DefaultRequest, "defaultRequest"),
	}
	return item, errors.Join(errs...)
}

func (p Policy) checkLimits() error {
	limitRange, err := p.limitRange(metav1.ObjectMeta{Name: policyName, Namespace: metav1.NamespaceDefault})
	if err != nil {
		return err
	}
	var internal core.LimitRange
	if err := kubecorev1.Convert_v1_LimitRange_To_core_LimitRange(limitRange, &internal, nil); err != nil {
		return err
	}
	if problems := validation.ValidateLimitRange(&internal); len(problems) > 0 {
		at := limitField(problems[0].Field)
		return fault.Invalid.Fieldf(at, "%s: %s", amountInWords(at), problems[0].Detail)
	}
	return nil
}

// limitField turns a path in the LimitRange, such as spec.limits[0].default[cpu], into one in the request.
func limitField(path string) string {
	for i, kind := range limitKinds {
		path = strings.Replace(path, fmt.Sprintf("spec.limits[%d]", i), "limits."+kind, 1)
	}
	return strings.NewReplacer(".default[", ".defaultLimit.", "maxLimitRequestRatio", "maxRatio", "[", ".", "]", "").Replace(path)
}
