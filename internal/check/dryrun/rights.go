package dryrun

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Admission answers 403 too, so only the authorizer's sentence tells a missing right.
var cannot = regexp.MustCompile(`User "[^"]*" cannot (\w+) resource`)

func isUnauthorized(err error) bool {
	return apierrors.IsForbidden(err) && cannot.MatchString(err.Error())
}

// refusedVerb calls it creating when Helm applies an object that is not there.
func refusedVerb(err error, exists bool) string {
	if verb := cannot.FindStringSubmatch(err.Error())[1]; verb != "patch" || exists {
		return verb
	}
	return "create"
}

// may asks about the kind, once for all its objects, and only then about the name.
func (r *run) may(ctx context.Context, verb string, t target) (bool, error) {
	question := authorizationv1.ResourceAttributes{Verb: verb, Group: t.resource.Group, Resource: t.resource.Resource, Namespace: t.namespace}
	allowed, err := r.ask(ctx, question)
	if allowed || err != nil || t.GetName() == "" {
		return allowed, err
	}
	question.Name = t.GetName()
	return r.ask(ctx, question)
}

func (r *run) ask(ctx context.Context, question authorizationv1.ResourceAttributes) (bool, error) {
	answer, _ := r.rights.LoadOrStore(question, sync.OnceValues(func() (bool, error) { return r.review(ctx, question) }))
	return answer.(func() (bool, error))()
}

func (r *run) review(ctx context.Context, question authorizationv1.ResourceAttributes) (bool, error) {
	review, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectAccessReview"},
		Spec:     authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &question},
	})
	if err != nil {
		return false, err
	}
	reviews := r.client.Resource(authorizationv1.SchemeGroupVersion.WithResource("selfsubjectaccessreviews"))
	answer, err := reviews.Create(ctx, &unstructured.Unstructured{Object: review}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking the cluster for your rights: %w", err)
	}
	allowed, _, _ := unstructured.NestedBool(answer.Object, "status", "allowed")
	return allowed, nil
}

// record checks that Helm could keep the release's history.
func (r *run) record(ctx context.Context) (Result, error) {
	if r.Release == "" || r.Options.RecordKind() != "Secret" {
		return Result{}, nil
	}
	secrets := target{Object: bare("Secret", ""), resource: corev1.SchemeGroupVersion.WithResource("secrets"), namespace: r.Namespace}
	if allowed, err := r.may(ctx, "create", secrets); allowed || err != nil {
		return Result{}, err
	}
	return found(report.Finding{
		Code:     "access/forbidden",
		Severity: report.Error,
		Message:  fmt.Sprintf("you may not create Secrets in namespace %s, where Helm keeps its record of release %s", r.Namespace, r.Release),
		Help:     fmt.Sprintf("ask an admin for the right to list, create and update secrets in namespace %s", r.Namespace),
	}), nil
}

func (r *run) forbidden(t target, verb string) report.Finding {
	finding := r.about(t)
	finding.Code = "access/forbidden"
	finding.Message = fmt.Sprintf("you may not %s %s", verb, finding.Object)
	where := "in namespace " + t.namespace
	if t.namespace == "" {
		where = "across the cluster"
		finding.Notes = []string{fmt.Sprintf("a %s belongs to the whole cluster, not to a namespace", t.GetKind())}
	}
	finding.Help = fmt.Sprintf("have the chart leave it out, or ask an admin for the right to %s %s %s", verb, t.resource.GroupResource(), where)
	if t.namespace == r.Namespace {
		finding.Help = cmp.Or(r.grantHelp("have the chart leave it out", t.resource.GroupResource()), finding.Help)
	}
	return finding
}

// missingRule is how the API server lists the rights that a Role would hand out and its writer lacks.
var missingRule = regexp.MustCompile(`APIGroups:\["([\w.-]*)"[^\]]*\], Resources:\[([^\]]*)\]`)

// escalationHelp takes the API server's list of missing rights.
func (r *run) escalationHelp(missing string) string {
	var kinds []schema.GroupResource
	for _, rule := range missingRule.FindAllStringSubmatch(missing, -1) {
		for name := range strings.FieldsSeq(strings.ReplaceAll(rule[2], `"`, "")) {
			kinds = append(kinds, schema.GroupResource{Group: rule[1], Resource: name})
		}
	}
	return cmp.Or(r.grantHelp("have the chart ask for less", kinds...), "have the chart ask for less, or ask an admin for these rights")
}

var plainResource = regexp.MustCompile(`^[a-z0-9-]+$`)

// grantHelp names the command that grants kinds to the namespace's workspace. It is "" if there is no such command.
func (r *run) grantHelp(instead string, kinds ...schema.GroupResource) string {
	namespace := r.Snapshot.Get(snapshot.Namespace, "", r.Namespace)
	if namespace == nil || len(kinds) == 0 {
		return ""
	}
	terms, governed := grant.Of(namespace)
	flags := sets.New[string]()
	for _, kind := range kinds {
		if !governed || !plainResource.MatchString(kind.Resource) || slices.Contains(ungrantable, kind.String()) {
			return ""
		}
		flags.Insert("--kind " + kind.String())
	}
	return fmt.Sprintf("%s, or have an admin run `berth workspace grant %s %s`", instead, terms.Workspace, strings.Join(sets.List(flags), " "))
}

// ungrantable are the kinds that bound a workspace, and those of the whole cluster that charts' Roles often name.
var ungrantable = []string{"resourcequotas", "limitranges", "namespaces", "nodes", "persistentvolumes"}
