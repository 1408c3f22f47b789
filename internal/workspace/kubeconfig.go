package workspace

import (
	"cmp"
	"context"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
)

// A kubeconfig's token is bound to an empty Secret, its anchor. There is one for each session or API token,
// so deleting it revokes the kubeconfigs which that credential made, and no others.
const holderAnnotation = "berth.sh/user"

// Kubeconfig is a member's short-lived access to a binding's namespace.
type Kubeconfig struct {
	Kubeconfig string    `json:"kubeconfig"`
	ExpiresAt  time.Time `json:"expiresAt"`
}

// Kubeconfig issues one to a caller who is at least a deployer. It ends with their role, and with their session or API token.
func (w *Workspaces) Kubeconfig(ctx context.Context, b Binding, caller authz.Caller, lifetime time.Duration) (Kubeconfig, error) {
	issued, err := w.anchoredToken(ctx, b, caller, min(lifetime, time.Until(caller.Until)))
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
	return Kubeconfig{string(file), slices.MinFunc([]time.Time{issued.ExpirationTimestamp.Time, caller.Until}, time.Time.Compare)}, err
}

func (w *Workspaces) anchoredToken(ctx context.Context, b Binding, caller authz.Caller, lifetime time.Duration) (*authenticationv1.TokenRequestStatus, error) {
	ctx = audit.Step(ctx)
	name, err := w.recordKubeconfig(ctx, b, caller, lifetime)
	if err != nil {
		return nil, err
	}
	anchor, err := w.anchor(ctx, b, name, caller.Name)
	if err != nil {
		return nil, err
	}
	issued, err := w.issue(ctx, b, lifetime, &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: anchor.Name, UID: anchor.UID})
	if err != nil {
		return nil, err
	}
	// A revocation that came meanwhile may have found no anchor to delete.
	if kept, err := w.validAnchors(ctx, b); err != nil || !slices.Contains(kept, name) {
		return nil, cmp.Or(err, fault.Forbidden.Errorf("your access to workspace %s has just ended", b.Workspace))
	}
	return issued, nil
}

// recordKubeconfig returns the name of its anchor. The row outlasts the kubeconfig by more than issuing can take.
func (w *Workspaces) recordKubeconfig(ctx context.Context, b Binding, caller authz.Caller, lifetime time.Duration) (string, error) {
	var id string
	err := w.db.Tx(ctx, func(ctx context.Context) error {
		return w.db.Row(ctx, `INSERT INTO kubeconfigs (id, token, binding, expires_at) VALUES ($1, $2, $3, $4) ON CONFLICT (binding, token) DO UPDATE
			SET expires_at = CASE WHEN excluded.expires_at > kubeconfigs.expires_at THEN excluded.expires_at ELSE kubeconfigs.expires_at END
			RETURNING id`, db.NewID(), caller.Credential, b.id, db.Now().Add(lifetime+minTokenLifetime)).Scan(&id)
	})
	return b.anchorName(id), err
}

func (b Binding) anchorName(id string) string { return b.account() + "-" + id }

func (w *Workspaces) anchor(ctx context.Context, b Binding, name, username string) (*corev1.Secret, error) {
	client, err := w.admin(ctx, b.Cluster)
	if err != nil {
		return nil, err
	}
	account, err := client.CoreV1().ServiceAccounts(kube.SystemNamespace).Get(ctx, b.account(), metav1.GetOptions{})
	if err != nil {
		return nil, cluster.Failure(b.Cluster, err)
	}
	blank := &corev1.Secret{ObjectMeta: b.meta(kube.SystemNamespace, name)}
	anchor, err := ensure(ctx, client.CoreV1().Secrets(kube.SystemNamespace), blank, func(s *corev1.Secret) {
		metav1.SetMetaDataLabel(&s.ObjectMeta, bindingAnnotation, b.id)
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, holderAnnotation, username)
		s.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: account.Name, UID: account.UID}}
	})
	return anchor, cluster.Failure(b.Cluster, err)
}
