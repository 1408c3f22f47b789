package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/kube"
)

// Differences says where a cluster differs from its stored bindings, and changes neither.
// The bindings that it returns are those whose tenants' accounts are there to read their namespaces with.
func (w *Workspaces) Differences(ctx context.Context, name string) (differences []string, readable []Binding, _ error) {
	bindings, err := w.BindingsOn(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	site, err := w.site(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	namespaces, err := site.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err == nil {
		site.offer, err = w.freshOffer(ctx, name, site)
	}
	if err != nil {
		return nil, nil, cluster.Failure(name, err)
	}
	byName := map[string]*corev1.Namespace{}
	for i, namespace := range namespaces.Items {
		byName[namespace.Name] = &namespaces.Items[i]
	}
	for _, b := range bindings {
		found, intact, err := b.differences(ctx, site, byName[b.Namespace])
		if err != nil {
			return nil, nil, cluster.Failure(name, err)
		}
		if differences = append(differences, found...); intact {
			readable = append(readable, b)
		}
	}
	for _, namespace := range namespaces.Items {
		bound := slices.ContainsFunc(bindings, func(b Binding) bool { return b.Namespace == namespace.Name })
		if workspace := namespace.Labels[Label]; workspace != "" && !bound && namespace.DeletionTimestamp == nil {
			differences = append(differences, fmt.Sprintf("namespace %s belongs to a binding of workspace %s that Berth does not know: bind it again with --adopt", namespace.Name, workspace))
		}
	}
	return differences, readable, nil
}

// differences takes nil for a namespace that is not there.
func (b Binding) differences(ctx context.Context, site *site, namespace *corev1.Namespace) (_ []string, intact bool, _ error) {
	subject := fmt.Sprintf("namespace %s of workspace %s", b.Namespace, b.Workspace)
	switch {
	case namespace == nil || namespace.DeletionTimestamp != nil:
		return []string{subject + " is gone, with its releases and volumes: the server makes it again, empty"}, false, nil
	case !b.owns(namespace):
		return []string{subject + " has been made anew by someone else: the server leaves it alone until an admin adopts it"}, false, nil
	}
	if _, err := site.CoreV1().ServiceAccounts(kube.SystemNamespace).Get(ctx, b.account(), metav1.GetOptions{}); err != nil {
		return []string{subject + " has been unbound: the server binds it again, and its members regain their access"}, false, unlessGone(err)
	}
	stored := namespace.ObjectMeta.DeepCopy()
	b.terms(site.offer).Write(stored)
	metav1.SetMetaDataLabel(stored, podSecurityLabel, b.PodSecurity)
	differences, err := b.boundsDifferences(ctx, site)
	return slices.Concat(differences, b.compare("the label", stored.Labels, namespace.Labels), b.compare("the grant", stored.Annotations, namespace.Annotations)), true, err
}

func (b Binding) boundsDifferences(ctx context.Context, site *site) (differences []string, _ error) {
	quota, errQuota := site.CoreV1().ResourceQuotas(b.Namespace).Get(ctx, policyName, metav1.GetOptions{})
	limits, errLimits := site.CoreV1().LimitRanges(b.Namespace).Get(ctx, policyName, metav1.GetOptions{})
	storedLimits, errStored := b.limitRange(metav1.ObjectMeta{})
	if err := errors.Join(unlessGone(errQuota), unlessGone(errLimits), errStored); err != nil {
		return nil, err
	}
	differences = b.compare("the quota", amountsOf(b.resourceQuota(metav1.ObjectMeta{}, site.offer).Spec.Hard), amountsOf(quota.Spec.Hard))
	if !equality.Semantic.DeepEqual(storedLimits.Spec, limits.Spec) {
		differences = append(differences, fmt.Sprintf("workspace %s has other limits here than on the cluster: the server puts these back", b.Workspace))
	}
	return differences, nil
}

func (b Binding) compare(what string, stored, found map[string]string) (differences []string) {
	for _, key := range sets.List(sets.KeySet(stored).Union(sets.KeySet(found))) {
		if here, there := cmp.Or(stored[key], "none"), cmp.Or(found[key], "none"); here != there {
			differences = append(differences, fmt.Sprintf("workspace %s has %s %s at %s here and at %s on the cluster: the server puts back %[4]s", b.Workspace, what, key, here, there))
		}
	}
	return differences
}
