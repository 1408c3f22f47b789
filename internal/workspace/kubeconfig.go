package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/kube"
)

// A member's token is bound to an empty Secret, their anchor. Deleting it revokes their tokens and nobody else's.
const holderAnnotation = "berth.sh/user"

// Kubeconfig is a member's short-lived access to a binding's namespace.
type Kubeconfig struct {
	Kubeconfig string    `json:"kubeconfig"`
	ExpiresAt  time.Time `json:"expiresAt"`
}

// Kubeconfig issues one to a user, whom the caller has found to be at least a deployer.
func (w *Workspaces) Kubeconfig(ctx context.Context, b Binding, username string, lifetime time.Duration) (Kubeconfig, error) {
	anchor, err := w.anchor(ctx, b, username)
	if err != nil {
		return Kubeconfig{}, err
	}
	issued, err := w.issue(ctx, b, lifetime, &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: anchor.Name, UID: anchor.UID})
	if err != nil {
		return Kubeconfig{}, err
	}
	registered, errCluster := w.clusters.Get(ctx, b.Cluster)
	config, errConfig := w.clusters.Config(ctx, b.Cluster)
	if err := cmp.Or(errCluster, errConfig); err != nil {
		return Kubeconfig{}, err
	}
	config = kube.WithToken(config, issued.Token)
	config.Host, config.Proxy = cmp.Or(registered.PublicURL, config.Host), nil // The proxy is the server's, and may have a password.
	file, err := kube.Kubeconfig(config, b.Workspace+"@"+b.Cluster, b.Namespace)
	return Kubeconfig{string(file), issued.ExpirationTimestamp.Time}, err
}

func (w *Workspaces) anchor(ctx context.Context, b Binding, username string) (*corev1.Secret, error) {
	client, err := w.admin(ctx, b.Cluster)
	if err != nil {
		return nil, err
	}
	account, err := client.CoreV1().ServiceAccounts(kube.SystemNamespace).Get(ctx, b.account(), metav1.GetOptions{})
	if err != nil {
		return nil, cluster.Failure(b.Cluster, err)
	}
	blank := &corev1.Secret{ObjectMeta: b.meta(kube.SystemNamespace, fmt.Sprintf("%s-%.8x", b.account(), sha256.Sum256([]byte(username))))}
	anchor, err := ensure(ctx, client.CoreV1().Secrets(kube.SystemNamespace), blank, func(s *corev1.Secret) {
		metav1.SetMetaDataLabel(&s.ObjectMeta, bindingAnnotation, b.id)
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, holderAnnotation, username)
		s.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: account.Name, UID: account.UID}}
	})
	return anchor, cluster.Failure(b.Cluster, err)
}

// RevokeKubeconfigs revokes those of the users named, and of every user who is no longer entitled to them. Call it
// after disabling, demoting or deleting one. On a cluster that does not answer, Repair later revokes the latter.
func (w *Workspaces) RevokeKubeconfigs(ctx context.Context, usernames ...string) {
	w.revokeIn(ctx, "", usernames...)
}

func (w *Workspaces) revokeIn(ctx context.Context, workspace string, usernames ...string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stateTimeout)
	defer cancel()
	bindings, _ := w.bindings(ctx, `$1 IN ('', b.workspace)`, workspace)
	var group sync.WaitGroup
	for _, b := range bindings {
		group.Go(func() {
			if client, err := w.admin(ctx, b.Cluster); err == nil {
				_ = w.revoke(ctx, client, b, usernames...)
			}
		})
	}
	group.Wait()
}

func (w *Workspaces) revoke(ctx context.Context, client kubernetes.Interface, b Binding, usernames ...string) error {
	secrets := client.CoreV1().Secrets(kube.SystemNamespace)
	anchors, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: bindingAnnotation + "=" + b.id})
	if err != nil || len(anchors.Items) == 0 {
		return cluster.Failure(b.Cluster, err)
	}
	entitled, err := db.All(ctx, w.db, db.Column[string], `SELECT name FROM users WHERE NOT disabled AND
		(admin OR name IN (SELECT username FROM members WHERE workspace = $1 AND role IN ('deployer', 'owner')))`, b.Workspace)
	if err != nil {
		return err
	}
	for _, anchor := range anchors.Items {
		if holder := anchor.Annotations[holderAnnotation]; !slices.Contains(entitled, holder) || slices.Contains(usernames, holder) {
			err = errors.Join(err, remove(ctx, secrets, anchor.Name))
		}
	}
	return cluster.Failure(b.Cluster, err)
}
