package workspace

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/report"
)

// reviewed is stateOf, with warnings about what the namespace holds that the binding's grants do not cover.
func (w *Workspaces) reviewed(ctx context.Context, b Binding) BindingState {
	state := w.stateOf(ctx, b)
	if b.UnreachableSince != nil || state.Problem != b.Problem {
		return state
	}
	warnings, err := w.review(ctx, b, state.Used)
	if state.Warnings = append(state.Warnings, warnings...); err != nil && state.Problem == "" {
		state.Problem = cluster.Failure(b.Cluster, err).Error()
	}
	return state
}

// review looks at one binding's namespace.
type review struct {
	Binding
	*site
	used     Amounts
	warnings []BindingWarning
}

func (w *Workspaces) review(ctx context.Context, b Binding, used Amounts) ([]BindingWarning, error) {
	ctx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	site, err := w.site(ctx, b.Cluster)
	if err != nil {
		return nil, err
	}
	if site.offer, err = w.recentOffer(ctx, b.Cluster, site); err != nil {
		return nil, err
	}
	r := &review{Binding: b, site: site, used: used}
	for _, look := range []func(context.Context) error{r.pods, r.kinds, r.roles, r.network} {
		if err := look(ctx); err != nil {
			return r.warnings, err
		}
	}
	return r.warnings, nil
}

func (r *review) warn(field, format string, args ...any) {
	r.warnings = append(r.warnings, BindingWarning{Field: field, Message: fmt.Sprintf(format, args...)})
}

// warnOfGrant is warn for what the command would allow.
func (r *review) warnOfGrant(field, message, command string) {
	r.warnings = append(r.warnings, BindingWarning{Field: field, Message: message, CommandLine: when(command != "", "`"+command+"` allows it")})
}

func (r *review) pods(ctx context.Context) error {
	defaults, err := r.priorityClasses(ctx)
	if err != nil {
		return err
	}
	pods, err := r.CoreV1().Pods(r.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return err
	}
	terms, refusals, names := r.terms(r.offer), map[string]grant.Refusal{}, map[string][]string{}
	terms.Queued = r.Queue != nil && r.Queue.InCohort
	for _, pod := range pods.Items {
		if !namedItsNode(&pod) {
			pod.Spec.NodeName = ""
		}
		for _, refusal := range append(terms.JudgePod(&pod, nil, defaults), terms.JudgeLabels(pod.Labels, nil)...) {
			refusals[refusal.Problem], names[refusal.Problem] = refusal, append(names[refusal.Problem], pod.Name)
		}
	}
	for _, problem := range slices.Sorted(maps.Keys(refusals)) {
		r.warnOfGrant("grants", fmt.Sprintf("%s %s: it keeps running, but would be refused if it were replaced", podAndOthers(names[problem]), problem), refusals[problem].Command)
	}
	return r.podsOverQuota(ctx, pods.Items)
}

// podAndOthers is the subject of a sentence about the first of some pods.
func podAndOthers(names []string) string {
	if len(names) == 1 {
		return "pod " + names[0]
	}
	return fmt.Sprintf("pod %s, like %s,", names[0], report.Count(len(names)-1, "other"))
}

// priorityClasses returns the cluster's defaults.
func (r *review) priorityClasses(ctx context.Context) (defaults []string, err error) {
	classes, err := r.SchedulingV1().PriorityClasses().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	unknown := sets.New(r.Grants.PriorityClasses...).Delete(grant.Any)
	for _, class := range classes.Items {
		if unknown.Delete(class.Name); class.GlobalDefault {
			defaults = append(defaults, class.Name)
		}
	}
	for _, name := range sets.List(unknown) {
		if !r.isQueuePriority(ctx, name) {
			r.warn("grants.priorityClasses", "cluster %s has no priority class %s", r.Cluster, name)
		}
	}
	return defaults, nil
}

// isQueuePriority is true of the name of one of Kueue's WorkloadPriorityClasses.
func (r *review) isQueuePriority(ctx context.Context, name string) bool {
	served, _ := r.served() // Without the list, the warning stands.
	return slices.ContainsFunc(served, func(kind servedKind) bool {
		if !kind.goesBy("workloadpriorityclasses.kueue.x-k8s.io") {
			return false
		}
		_, err := r.dynamic.Resource(kind.GroupVersionResource).Get(ctx, name, metav1.GetOptions{})
		return err == nil
	})
}

// namedItsNode tells the pod's own choice from the scheduler's, which has no field manager.
func namedItsNode(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
}

func (r *review) kinds(ctx context.Context) error {
	for _, name := range r.Grants.Kinds {
		served, err := r.served()
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(served, func(k servedKind) bool { return k.goesBy(name) || name == "*."+k.Group }) {
			r.warn("grants.kinds", "cluster %s serves no kind %s: write it as its CustomResourceDefinition is named", r.Cluster, name)
		}
	}
	before, err := r.earlierRules(ctx, r.site)
	if err != nil {
		return err
	}
	leftovers, err := r.leftoverRules(ctx, r.site, before)
	for _, rule := range leftovers {
		if len(rule.ResourceNames) > 0 {
			r.warnOfGrant("grants.kinds",
				fmt.Sprintf("releases hold %s (%.200s), which members can uninstall but not change until that kind is granted", kindOf(rule), strings.Join(rule.ResourceNames, ", ")),
				fmt.Sprintf("berth workspace grant %s --kind %s", r.Workspace, kindOf(rule)))
		}
	}
	return err
}

// roles finds rights that members passed on while they had them, which outlast the grant. An admin's look the same, so both stay.
func (r *review) roles(ctx context.Context) error {
	bindings, err := r.RbacV1().RoleBindings(r.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	granted, err := r.rulesOf(ctx, rbacv1.RoleRef{Kind: "ClusterRole", Name: tenantRole})
	if err != nil {
		return err
	}
	for _, binding := range bindings.Items {
		if binding.RoleRef.Name == binding.Name && slices.Contains([]string{tenantRole, networkRole, kindsRole}, binding.Name) {
			continue
		}
		rules, err := r.rulesOf(ctx, binding.RoleRef)
		if err != nil {
			return err
		}
		_, beyond := validation.Covers(slices.Concat(granted, customRules(), r.kindRules()), rules)
		if kinds := writtenCustomKinds(beyond); len(kinds) > 0 {
			r.warn("grants.kinds", "RoleBinding %s lets its subjects write %.200s, which the workspace was not granted: delete it, unless an admin made it", binding.Name, strings.Join(kinds, ", "))
		}
	}
	return nil
}

func (r *review) rulesOf(ctx context.Context, role rbacv1.RoleRef) ([]rbacv1.PolicyRule, error) {
	if role.Kind == "Role" {
		found, err := r.RbacV1().Roles(r.Namespace).Get(ctx, role.Name, metav1.GetOptions{})
		return found.Rules, unlessGone(err)
	}
	found, err := r.RbacV1().ClusterRoles().Get(ctx, role.Name, metav1.GetOptions{})
	return found.Rules, unlessGone(err)
}

// writtenCustomKinds takes rules of one verb and one kind each.
func writtenCustomKinds(rules []rbacv1.PolicyRule) []string {
	kinds := sets.New[string]()
	for _, rule := range rules {
		if len(rule.Resources) > 0 && !scheme.Scheme.IsGroupRegistered(rule.APIGroups[0]) && !slices.Contains(reading, rule.Verbs[0]) {
			kinds.Insert(kindOf(rule))
		}
	}
	return sets.List(kinds)
}

func (r *review) network(ctx context.Context) error {
	if !r.IsIsolated() {
		return nil
	}
	open, err := r.openPolicies(ctx, r.site)
	for _, policy := range open {
		r.warn("isolated", "NetworkPolicy %s can admit other workspaces: Berth narrows such rules when the isolation begins, and later leaves those of admins alone", policy.GetName())
	}
	return err
}
