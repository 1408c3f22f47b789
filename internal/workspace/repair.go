package workspace

import (
	"cmp"
	"context"
	"errors"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/cohort"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
)

// Repair undoes drift in a cluster's bindings, and revokes kubeconfigs whose holders have lost their role.
// Objects that cannot be applied are recorded as the binding's problem.
func (w *Workspaces) Repair(ctx context.Context, name string) error {
	err := w.repairBindings(ctx, name)
	_, errCohort := w.syncCohort(ctx, name, cohort.Thorough)
	return errors.Join(err, errCohort)
}

func (w *Workspaces) repairBindings(ctx context.Context, name string) error {
	bindings, err := w.BindingsOn(ctx, name)
	if err != nil || len(bindings) == 0 {
		return err
	}
	site, err := w.prepared(ctx, name)
	if err != nil {
		return err
	}
	var errs []error
	for _, b := range bindings {
		errs = append(errs, w.match(ctx, site, b), w.revoke(ctx, site, b))
	}
	return errors.Join(append(errs, cluster.Failure(name, site.recordHosts(ctx)))...)
}

// converge makes the cluster match one binding.
func (w *Workspaces) converge(ctx context.Context, b Binding) error {
	site, err := w.prepared(ctx, b.Cluster)
	if err != nil {
		return err
	}
	return w.match(ctx, site, b)
}

// match applies the binding as it is stored, until it is still stored so afterwards. That is what makes
// it safe, with no lock, against a request or another replica that changes or removes the binding meanwhile.
func (w *Workspaces) match(ctx context.Context, site *site, b Binding) error {
	var applied *Binding
	for {
		stored, err := w.bindings(ctx, `b.id = $1`, b.id)
		switch {
		case err != nil, len(stored) == 0 && applied == nil:
			return err
		case len(stored) == 0:
			return cluster.Failure(b.Cluster, applied.retract(ctx, site))
		case applied != nil && applied.updatedAt.Equal(stored[0].updatedAt):
			return nil
		}
		applied = &stored[0]
		if err := w.apply(ctx, site, *applied); err != nil {
			return err
		}
	}
}

func (w *Workspaces) apply(ctx context.Context, site *site, b Binding) error {
	uid, problem := b.namespaceUID, ""
	namespace, err := b.ensureNamespace(ctx, site)
	if err == nil {
		uid, err = string(namespace.UID), b.ensureBounds(ctx, site, site.offer)
	}
	if err == nil && namespace.Annotations[cohort.Mark] != "" {
		// A database that was restored may not know of the queues that the cluster has.
		err = w.keepCohort(ctx, b.Cluster, namespace.Annotations[cohort.Mark])
	}
	if err == nil {
		err = b.ensureTerms(ctx, site, site.offer)
	}
	if err == nil {
		err = errors.Join(b.ensureNetwork(ctx, site), b.ensureKinds(ctx, site), b.ensureAccess(ctx, site))
	}
	if err = cmp.Or(site.unenforced, cluster.Failure(b.Cluster, err)); err != nil {
		problem = err.Error()
	}
	if uid != b.namespaceUID || problem != b.Problem {
		_, errSave := w.db.Exec(ctx, `UPDATE bindings SET namespace_uid = $2, problem = $3 WHERE id = $1`, b.id, uid, problem)
		err = errors.Join(err, errSave)
	}
	return err
}

// awaitControllers gives the cluster a moment to grant the role, count the quota and load the policies, so that
// a deployment can follow at once. On a slow cluster all come later by themselves, so running out of time is no error.
func (w *Workspaces) awaitControllers(ctx context.Context, b Binding) {
	client, err := w.tenant(ctx, b)
	if err != nil {
		return
	}
	_ = wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, 15*time.Second, true, func(ctx context.Context) (bool, error) {
		mayDeploy, _ := kube.Allowed(ctx, client, authorizationv1.ResourceAttributes{Namespace: b.Namespace, Verb: "create", Resource: "pods"})
		counted, errQuota := client.CoreV1().ResourceQuotas(b.Namespace).Get(ctx, policyName, metav1.GetOptions{})
		_, errAccount := client.CoreV1().ServiceAccounts(b.Namespace).Get(ctx, "default", metav1.GetOptions{})
		return mayDeploy && errQuota == nil && errAccount == nil && quota.Equals(counted.Spec.Hard, counted.Status.Hard) && b.enforced(ctx, client), nil
	})
}

func (b Binding) enforced(ctx context.Context, tenant kubernetes.Interface) bool {
	_, err := tenant.CoreV1().Services(b.Namespace).Create(ctx, grant.Probe(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	// Another of the cluster's rules may refuse it first, and then there is no telling.
	return err != nil
}
