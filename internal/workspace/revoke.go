package workspace

import (
	"context"
	"errors"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/kube"
)

// valid is true of a row of kubeconfigs if, at the time $1, the credential that made them works and its user may deploy.
const valid = `(kubeconfigs.expires_at > $1 AND EXISTS (
	SELECT 1 FROM tokens t JOIN users u ON u.name = t.username JOIN bindings b ON b.id = kubeconfigs.binding
	LEFT JOIN members m ON m.workspace = b.workspace AND m.username = u.name
	WHERE t.hash = kubeconfigs.token AND t.expires_at > $1 AND NOT u.disabled AND (u.admin OR m.role IN ('deployer', 'owner'))))`

// RevokeKubeconfigs revokes those whose session, token or role has ended. That is final even for a
// cluster that does not answer: Repair deletes the anchors there later, whatever the user may do by then.
func (w *Workspaces) RevokeKubeconfigs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(audit.Step(ctx)), stateTimeout)
	defer cancel()
	ids, err := w.forgetInvalidKubeconfigs(ctx)
	errs := make([]error, len(ids))
	var group sync.WaitGroup
	for i, id := range ids {
		group.Go(func() { errs[i] = w.revokeIn(ctx, id) })
	}
	group.Wait()
	return errors.Join(append(errs, err)...)
}

// forgetInvalidKubeconfigs returns the ids of their bindings.
func (w *Workspaces) forgetInvalidKubeconfigs(ctx context.Context) ([]string, error) {
	now := db.Now()
	ids, err := db.All(ctx, w.db, db.Column[string], `SELECT DISTINCT binding FROM kubeconfigs WHERE NOT `+valid, now)
	if err == nil && len(ids) > 0 {
		_, err = w.db.Exec(ctx, `DELETE FROM kubeconfigs WHERE NOT `+valid, now)
	}
	return ids, err
}

func (w *Workspaces) revokeIn(ctx context.Context, binding string) error {
	found, err := w.bindings(ctx, `b.id = $1`, binding)
	if err != nil || len(found) == 0 {
		return err
	}
	client, err := w.admin(ctx, found[0].Cluster)
	if err != nil {
		return err
	}
	return w.revoke(ctx, client, found[0])
}

// revoke deletes each anchor that the database does not vouch for. A row is stored before
// its anchor is made, so listing the anchors first spares one that is being issued.
func (w *Workspaces) revoke(ctx context.Context, client kubernetes.Interface, b Binding) error {
	secrets := client.CoreV1().Secrets(kube.SystemNamespace)
	anchors, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: bindingAnnotation + "=" + b.id})
	if err != nil || len(anchors.Items) == 0 {
		return cluster.Failure(b.Cluster, err)
	}
	kept, err := w.validAnchors(ctx, b)
	if err != nil {
		return err
	}
	for _, anchor := range anchors.Items {
		if !slices.Contains(kept, anchor.Name) {
			err = errors.Join(err, remove(ctx, secrets, anchor.Name))
		}
	}
	return cluster.Failure(b.Cluster, err)
}

func (w *Workspaces) validAnchors(ctx context.Context, b Binding) ([]string, error) {
	return db.All(ctx, w.db, func(row db.Row) (string, error) {
		id, err := db.Column[string](row)
		return b.anchorName(id), err
	}, `SELECT id FROM kubeconfigs WHERE `+valid+` AND binding = $2`, db.Now(), b.id)
}
