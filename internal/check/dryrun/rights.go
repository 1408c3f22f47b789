package dryrun

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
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
	answer, _ := r.rights.LoadOrStore(question, sync.OnceValues(func() (bool, error) { return kube.Allowed(ctx, r.client, question) }))
	allowed, err := answer.(func() (bool, error))()
	if err != nil {
		return false, fmt.Errorf("asking the cluster for your rights: %w", err)
	}
	return allowed, nil
}

// record checks that Helm could keep the release's history.
func (r *run) record(ctx context.Context) (Result, error) {
	if r.Name == "" || r.Options.RecordKind() != "Secret" {
		return Result{}, nil
	}
	secrets := target{Object: bare("Secret", ""), resource: corev1.SchemeGroupVersion.WithResource("secrets"), namespace: r.Namespace}
	if allowed, err := r.may(ctx, "create", secrets); allowed || err != nil {
		return Result{}, err
	}
	return found(cause.Cause{Rule: cause.RecordForbidden, Related: cause.Ref{Kind: snapshot.Namespace, Name: r.Namespace}}), nil
}

func (r *run) forbidden(t target, verb string) cause.Cause {
	rule := cause.Forbidden{Verb: verb, Resource: t.resource.GroupResource()}
	if t.namespace == r.Namespace {
		rule.Workspace = r.grantee(rule.Resource)
	}
	return cause.Cause{Rule: rule, Object: t.ref()}
}

// missingRule is how the API server lists the rights that a Role would hand out and its writer lacks.
var missingRule = regexp.MustCompile(`APIGroups:\["([\w.-]*)"[^\]]*\], Resources:\[([^\]]*)\]`)

// escalation takes the API server's list of missing rights.
func (r *run) escalation(missing string) (rule cause.Escalation) {
	for _, right := range missingRule.FindAllStringSubmatch(missing, -1) {
		for name := range strings.FieldsSeq(strings.ReplaceAll(right[2], `"`, "")) {
			rule.Resources = append(rule.Resources, schema.GroupResource{Group: right[1], Resource: name})
		}
	}
	rule.Workspace = r.grantee(rule.Resources...)
	return rule
}

var plainResource = regexp.MustCompile(`^[a-z0-9-]+$`)

// grantee is the namespace's workspace if an admin can grant it all the resources, and otherwise "".
func (r *run) grantee(resources ...schema.GroupResource) string {
	namespace := r.Snapshot.Get(snapshot.Namespace, "", r.Namespace)
	if namespace == nil || len(resources) == 0 || slices.ContainsFunc(resources, func(resource schema.GroupResource) bool {
		return !plainResource.MatchString(resource.Resource) || slices.Contains(ungrantable, resource.String())
	}) {
		return ""
	}
	if terms, governed := grant.Of(namespace); governed {
		return terms.Workspace
	}
	return ""
}

// ungrantable are the kinds that bound a workspace, and those of the whole cluster that charts' Roles often name.
var ungrantable = []string{"resourcequotas", "limitranges", "namespaces", "nodes", "persistentvolumes"}
