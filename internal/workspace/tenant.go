package workspace

import (
	"context"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
)

const (
	// minTokenLifetime is Kubernetes' own floor.
	minTokenLifetime = 10 * time.Minute
	// tokenReuse spares a run of checks a request each. It is short, since a token dies with its account.
	tokenReuse = 20 * time.Second
)

// TenantConfig returns access to the binding's namespace and nothing else, for at least lifetime.
// Its credentials are only data, so it can be handed to a worker (see kube.Kubeconfig), which must add grant.Narrowing again.
func (w *Workspaces) TenantConfig(ctx context.Context, b Binding, lifetime time.Duration) (*rest.Config, error) {
	config, err := w.clusters.Reachable(ctx, b.Cluster)
	if err != nil {
		return nil, err
	}
	key := [...]any{b.id, config.Host, lifetime}
	if token, ok := w.tokens.Get(key); ok {
		return tenantConfig(config, token.(string)), nil
	}
	issued, err := w.issue(ctx, b, lifetime+tokenReuse, nil)
	if err != nil {
		return nil, err
	}
	w.tokens.Set(key, issued.Token, tokenReuse)
	return tenantConfig(config, issued.Token), nil
}

func tenantConfig(config *rest.Config, token string) *rest.Config {
	config = kube.WithToken(config, token)
	config.Wrap(grant.Narrowing)
	return config
}

func (w *Workspaces) tenant(ctx context.Context, b Binding) (kubernetes.Interface, error) {
	config, err := w.TenantConfig(ctx, b, minTokenLifetime)
	if err != nil {
		return nil, err
	}
	config.Timeout = 15 * time.Second
	return kube.NewClients(config)
}

// issue mints a token of the binding's account, which also dies with anchor if one is given.
func (w *Workspaces) issue(ctx context.Context, b Binding, lifetime time.Duration, anchor *authenticationv1.BoundObjectReference) (*authenticationv1.TokenRequestStatus, error) {
	client, err := w.admin(ctx, b.Cluster)
	if err != nil {
		return nil, err
	}
	request := func() (*authenticationv1.TokenRequest, error) {
		return client.CoreV1().ServiceAccounts(kube.SystemNamespace).CreateToken(ctx, b.account(), &authenticationv1.TokenRequest{
			Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(max(lifetime, minTokenLifetime).Seconds())), BoundObjectRef: anchor},
		}, metav1.CreateOptions{})
	}
	issued, err := request()
	if apierrors.IsNotFound(err) {
		if err = w.converge(ctx, b); err == nil {
			issued, err = request()
		}
	}
	if err != nil {
		return nil, cluster.Failure(b.Cluster, err)
	}
	return &issued.Status, nil
}
