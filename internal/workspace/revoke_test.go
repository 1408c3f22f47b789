package workspace

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/kube"
)

func (f fixture) signedIn(t *testing.T, username string) authz.Caller {
	users := identity.New(f.db)
	return must(users.Authenticate(t.Context(), must(users.StartSession(t.Context(), username)).Token))
}

func (f fixture) wantAnchors(t *testing.T, b Binding, want string) {
	t.Helper()
	var holders []string
	for _, anchor := range must(f.sandbox.Client.CoreV1().Secrets(kube.SystemNamespace).List(t.Context(), metav1.ListOptions{LabelSelector: bindingAnnotation + "=" + b.id})).Items {
		holders = append(holders, anchor.Annotations[holderAnnotation])
	}
	if got := fmt.Sprint(holders); got != want {
		t.Errorf("the cluster has anchors of %s, want %s", got, want)
	}
}

func TestARoleThatIsGivenBackRevivesNoKubeconfig(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	b := f.bound(t, Policy{})
	f.deployer(t, b, "ann")
	f.deployer(t, b, "bob")
	must(f.PutMember(ctx, b.Workspace, "ann", authz.Viewer, etag.Condition{}))
	// This is all that a revocation achieves while the cluster is away.
	must(f.forgetInvalidKubeconfigs(ctx))
	must(f.PutMember(ctx, b.Workspace, "ann", authz.Deployer, etag.Condition{}))
	f.wantAnchors(t, b, "[ann bob]")
	check(f.Repair(ctx, "c"))
	f.wantAnchors(t, b, "[bob]")
}

func TestRepairRevokesWhatNoCredentialVouchesFor(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	b := f.bound(t, Policy{})
	f.deployer(t, b, "ann")
	f.deployer(t, b, "bob")
	// The first release named an anchor after its user, and stored nothing of it.
	must(f.sandbox.Client.CoreV1().Secrets(kube.SystemNamespace).Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Name:   fmt.Sprintf("%s-%.8x", b.account(), sha256.Sum256([]byte("bob"))),
		Labels: map[string]string{bindingAnnotation: b.id}, Annotations: map[string]string{holderAnnotation: "bob"},
	}}, metav1.CreateOptions{}))
	must(f.db.Exec(ctx, `DELETE FROM tokens WHERE username = 'ann'`))
	check(f.Repair(ctx, "c"))
	f.wantAnchors(t, b, "[bob]")
}

func TestAKubeconfigEndsWhenItsMakerExpires(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	b := f.bound(t, Policy{})
	must(f.PutMember(ctx, b.Workspace, "ann", authz.Deployer, etag.Condition{}))
	ann := f.signedIn(t, "ann")
	ann.Until = time.Now().Add(time.Minute)
	for range 2 {
		if issued := must(f.Kubeconfig(ctx, b, ann, time.Hour)); !issued.ExpiresAt.Equal(ann.Until) {
			t.Errorf("it is said to last until %s, and its maker until %s", issued.ExpiresAt, ann.Until)
		}
	}
	check(f.RevokeKubeconfigs(ctx))
	f.wantAnchors(t, b, "[ann]")

	must(f.db.Exec(ctx, `UPDATE tokens SET expires_at = $1`, time.Now()))
	check(f.RevokeKubeconfigs(ctx))
	f.wantAnchors(t, b, "[]")
	_, err := f.Kubeconfig(ctx, b, ann, time.Hour)
	wantError(t, err, fault.Forbidden, "has just ended")
}
