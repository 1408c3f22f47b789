package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

// This file gives the rehearsal's findings the shape of causes, for as long as it returns findings.

type rehearsal struct {
	cause.Outcome
	Quota             []cause.QuotaUse
	Placements        []cause.Placement
	Restarts, Removed []cause.Ref
	Claims            []*unstructured.Unstructured
	Pods              []rehearse.Pod
}

func (c *checker) convert(a *attempt, played *rehearse.Result) *rehearsal {
	byName := a.objectsByName()
	for _, object := range c.history.objects {
		byName[object.GetName()] = append(byName[object.GetName()], object)
	}
	// A finding names no group. Among namesakes, it is taken to mean the built-in kind.
	refOf := func(named report.Object) cause.Ref {
		ref, found := cause.Ref{Kind: schema.GroupKind{Kind: named.Kind}, Namespace: cmp.Or(named.Namespace, c.Namespace), Name: named.Name}, false
		for _, object := range byName[named.Name] {
			if kind := object.GroupVersionKind().GroupKind(); kind.Kind == named.Kind && (!found || !strings.Contains(kind.Group, ".")) {
				ref.Kind, found = kind, true
			}
		}
		return ref
	}
	r := &rehearsal{Claims: played.Claims, Pods: played.Pods}
	for _, gap := range cause.FromUnchecked(played.Unchecked...) {
		if kind, ok := map[string]string{"validatingadmissionpolicies": "", "validatingadmissionpolicybindings": "Binding"}[gap.Object.Name]; ok {
			gap = a.snapshot.Unread(schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicy" + kind})
		}
		r.Skip(gap)
	}
	for _, f := range played.Findings {
		var ref cause.Ref
		if f.Object != nil {
			ref, f.Template = refOf(*f.Object), nil
		}
		found := cause.FromFinding(f, ref)
		if _, reply, _ := strings.Cut(f.Message, " is invalid: "); found.Fails() && strings.Contains(reply, "outside the range of node ports") {
			found.Rule, found.Detail = cause.NodePortOutOfRange, reply
		}
		for _, short := range f.Shortfalls {
			kind, name, _ := strings.Cut(short.Holder, " ")
			kind = cmp.Or(map[string]string{"node": "Node", "nodes": "Node"}[kind], kind)
			found.Shortfalls = append(found.Shortfalls, cause.Shortfall{
				Holder:   cause.Ref{Kind: schema.GroupKind{Kind: kind}, Name: name},
				Resource: corev1.ResourceName(short.Resource), Needed: quantityOf(short.Needed), Free: quantityOf(short.Free),
			})
		}
		r.Add(found)
	}
	for _, u := range played.Quota {
		r.Quota = append(r.Quota, cause.QuotaUse{
			Quota: u.Quota, Resource: corev1.ResourceName(u.Resource),
			Hard: quantityOf(u.Hard), Before: quantityOf(u.Before), Peak: quantityOf(u.Peak), After: quantityOf(u.After),
		})
	}
	for _, p := range played.Placements {
		r.Placements = append(r.Placements, cause.Placement{Workload: refOf(p.Object), Node: p.Node, Pods: p.Pods})
	}
	for _, object := range played.Restarts {
		r.Restarts = append(r.Restarts, refOf(object))
	}
	for _, object := range played.Removed {
		r.Removed = append(r.Removed, refOf(object))
	}
	return r
}

func quantityOf(text string) resource.Quantity {
	amount, _ := resource.ParseQuantity(text)
	return amount
}

var (
	quotedWord = regexp.MustCompile(`"(\w+)"`)
	adminGrant = regexp.MustCompile(`, or (have|ask) an admin .*`)
)

// withSupported gives the search for a fix the values that a field takes. Without this file, it is the outcome itself.
func withSupported(outcome cause.Outcome) cause.Outcome {
	outcome.Causes = slices.Clone(outcome.Causes)
	for i, found := range outcome.Causes {
		if reported, ok := found.Rule.(cause.Reported); ok && found.Code() == (cause.Invalid{}).Code() {
			var rule cause.Invalid
			_, supported, _ := strings.Cut(reported.Message, "supported values: ")
			for _, match := range quotedWord.FindAllStringSubmatch(supported, -1) {
				rule.Supported = append(rule.Supported, match[1])
			}
			outcome.Causes[i].Rule = rule
		}
	}
	return outcome
}

// withGrant keeps what an admin could do instead. Without this file, it is the advice itself.
func withGrant(found cause.Cause, advice string) string {
	if reported, ok := found.Rule.(cause.Reported); ok && advice != "" {
		return advice + adminGrant.FindString(reported.Help)
	}
	return advice
}
