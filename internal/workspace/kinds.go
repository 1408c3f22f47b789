package workspace

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/fault"
)

// kindsRole is the Role in a binding's namespace that holds the kinds granted to it.
const kindsRole = "berth:tenant-kinds"

// resolveKinds turns a Kind into its resource. One that the cluster does not serve yet stays as it was given.
func (w *Workspaces) resolveKinds(ctx context.Context, b Binding) ([]string, error) {
	if len(b.Grants.Kinds) == 0 {
		return nil, nil
	}
	site, err := w.site(ctx, b.Cluster)
	if err != nil {
		return nil, err
	}
	served, err := site.served()
	if err != nil {
		return nil, cluster.Failure(b.Cluster, err)
	}
	resolved := slices.Clone(b.Grants.Kinds)
	for i, name := range resolved {
		at := slices.IndexFunc(served, func(k servedKind) bool { return k.goesBy(name) })
		if at < 0 {
			continue
		}
		switch resolved[i] = served[at].GroupResource().String(); {
		case !served[at].namespaced:
			return nil, fault.Invalid.Fieldf("grants.kinds", "%s belong to the whole cluster, so they cannot be granted to a workspace: install them for it", resolved[i])
		case resolved[i] == "resourcequotas" || resolved[i] == "limitranges":
			return nil, fault.Invalid.Fieldf("grants.kinds", "with %s, members could lift their own bounds: change the quota or the limits instead", resolved[i])
		}
	}
	slices.Sort(resolved)
	return slices.Compact(resolved), nil
}

func (k servedKind) goesBy(name string) bool {
	given := schema.ParseGroupResource(name)
	return given.Group == k.Group && (given.Resource == k.Resource || strings.EqualFold(given.Resource, k.kind))
}

func (b Binding) kindRules() (rules []rbacv1.PolicyRule) {
	for _, name := range b.Grants.Kinds {
		kind := schema.ParseGroupResource(name)
		rules = append(rules, rule(writing, kind.Group, kind.Resource))
	}
	return rules
}

// ensureKinds also lets releases remove what they hold of kinds that the workspace has lost. Helm would
// otherwise pass over those objects in an uninstall, and leave them running with nobody who may delete them.
func (b Binding) ensureKinds(ctx context.Context, site *site) error {
	before, err := b.earlierRules(ctx, site)
	if err != nil {
		return err
	}
	leftovers, err := b.leftoverRules(ctx, site, before)
	if err != nil {
		return err
	}
	if _, err := ensure(ctx, site.RbacV1().Roles(b.Namespace), &rbacv1.Role{ObjectMeta: b.meta(b.Namespace, kindsRole)}, func(r *rbacv1.Role) {
		r.Rules = append(b.kindRules(), leftovers...)
	}); err != nil {
		return err
	}
	return b.ensureRoleBinding(ctx, site, "Role", kindsRole)
}

// earlierRules are the Role's. A namespace without it may hold whatever operators offer to editors.
func (b Binding) earlierRules(ctx context.Context, site *site) (rules []rbacv1.PolicyRule, err error) {
	role, err := site.RbacV1().Roles(b.Namespace).Get(ctx, kindsRole, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return role.Rules, err
	}
	offered, err := site.RbacV1().ClusterRoles().List(ctx, metav1.ListOptions{LabelSelector: "rbac.authorization.k8s.io/aggregate-to-edit=true,!kubernetes.io/bootstrapping"})
	if err != nil {
		return nil, err
	}
	for _, role := range offered.Items {
		rules = append(rules, role.Rules...)
	}
	return rules, nil
}

func (b Binding) leftoverRules(ctx context.Context, site *site, before []rbacv1.PolicyRule) (rules []rbacv1.PolicyRule, err error) {
	kept := append(customRules(), b.kindRules()...)
	if covers(kept, before...) {
		return nil, nil
	}
	served, err := site.served()
	if err != nil {
		return nil, err
	}
	before = slices.Clone(before)
	for i := range before {
		before[i].ResourceNames = nil
	}
	for _, kind := range served {
		deleting := rule([]string{"delete"}, kind.Group, kind.Resource)
		if !kind.namespaced || scheme.Scheme.IsGroupRegistered(kind.Group) || !covers(before, deleting) || covers(kept, deleting) {
			continue
		}
		if deleting.ResourceNames, err = b.releasedObjects(ctx, site, kind); err != nil {
			return nil, err
		}
		if len(deleting.ResourceNames) > 0 {
			rules = append(rules, rule(reading, kind.Group, kind.Resource), deleting)
		}
	}
	slices.SortStableFunc(rules, func(a, b rbacv1.PolicyRule) int { return strings.Compare(kindOf(a), kindOf(b)) })
	return rules, nil
}

// releasedObjects names the objects of a kind that belong to the namespace's Helm releases.
func (b Binding) releasedObjects(ctx context.Context, site *site, kind servedKind) (names []string, err error) {
	list, err := site.dynamic.Resource(kind.GroupVersionResource).Namespace(b.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=Helm"})
	if err != nil {
		return nil, unlessGone(err)
	}
	for _, object := range list.Items {
		if object.GetAnnotations()["meta.helm.sh/release-namespace"] == b.Namespace {
			names = append(names, object.GetName())
		}
	}
	return names, nil
}

func covers(held []rbacv1.PolicyRule, wanted ...rbacv1.PolicyRule) bool {
	covered, _ := validation.Covers(held, wanted)
	return covered
}

// kindOf is the first kind of a rule that has one, as Grants.Kinds has it.
func kindOf(rule rbacv1.PolicyRule) string {
	return schema.GroupResource{Group: rule.APIGroups[0], Resource: rule.Resources[0]}.String()
}
