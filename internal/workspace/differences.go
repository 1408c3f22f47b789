package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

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
	client, err := w.admin(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, nil, cluster.Failure(name, err)
	}
	for _, b := range bindings {
		i := slices.IndexFunc(namespaces.Items, func(n corev1.Namespace) bool { return n.Name == b.Namespace })
		found, intact, err := b.differences(ctx, client, namespaces.Items, i)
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

// differences takes the place of the binding's namespace among all, or -1.
func (b Binding) differences(ctx context.Context, client kubernetes.Interface, namespaces []corev1.Namespace, i int) (_ []string, intact bool, _ error) {
	subject := fmt.Sprintf("namespace %s of workspace %s", b.Namespace, b.Workspace)
	switch {
	case i < 0 || namespaces[i].DeletionTimestamp != nil:
		return []string{subject + " is gone, with its releases and volumes: the server makes it again, empty"}, false, nil
	case !b.owns(&namespaces[i]):
		return []string{subject + " has been made anew by someone else: the server leaves it alone until an admin adopts it"}, false, nil
	}
	if _, err := client.CoreV1().ServiceAccounts(kube.SystemNamespace).Get(ctx, b.account(), metav1.GetOptions{}); err != nil {
		return []string{subject + " has been unbound: the server binds it again, and its members regain their access"}, false, unlessGone(err)
	}
	differences, err := b.quotaDifferences(ctx, client)
	return differences, true, err
}

func (b Binding) quotaDifferences(ctx context.Context, client kubernetes.Interface) (differences []string, _ error) {
	live, err := client.CoreV1().ResourceQuotas(b.Namespace).Get(ctx, policyName, metav1.GetOptions{})
	if err != nil {
		return nil, unlessGone(err)
	}
	stored, found := amountsOf(b.resourceQuota(metav1.ObjectMeta{}).Spec.Hard), amountsOf(live.Spec.Hard)
	both := maps.Clone(stored)
	maps.Copy(both, found)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if here, there := cmp.Or(stored[key], "none"), cmp.Or(found[key], "none"); here != there {
			differences = append(differences, fmt.Sprintf("workspace %s has a quota of %s for %s here and of %s on the cluster: the server puts back %[2]s", b.Workspace, here, key, there))
		}
	}
	return differences, nil
}
