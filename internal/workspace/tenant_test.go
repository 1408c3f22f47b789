package workspace

import (
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
)

func (f fixture) deployer(t *testing.T, b Binding, username string) kubernetes.Interface {
	must(f.PutMember(t.Context(), b.Workspace, username, authz.Deployer, etag.Condition{}))
	issued := must(f.Kubeconfig(t.Context(), b, f.signedIn(t, username), time.Hour))
	if left := time.Until(issued.ExpiresAt); left > time.Hour || left < 50*time.Minute {
		t.Errorf("a kubeconfig for an hour lasts %s", left)
	}
	return kubernetes.NewForConfigOrDie(must(clientcmd.RESTConfigFromKubeConfig([]byte(issued.Kubeconfig))))
}

// may asks about a right written as "verb group resource[/subresource]", with - for the core group.
func may(t *testing.T, client kubernetes.Interface, namespace, right string) bool {
	words := strings.Fields(right)
	resource, subresource, _ := strings.Cut(words[2], "/")
	return must(kube.Allowed(t.Context(), client, authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: words[0], Group: strings.Trim(words[1], "-"), Resource: resource, Subresource: subresource,
	}))
}

func TestAKubeconfigStaysInItsNamespace(t *testing.T) {
	f := newFixture(t)
	b, neighbour := f.bound(t, Policy{}), f.bound(t, Policy{})
	client := f.deployer(t, b, "ann")
	for _, right := range []string{
		"create apps deployments", "create rbac.authorization.k8s.io roles", "get - pods/log", "list - secrets", "get - resourcequotas",
		"create ray.io rayclusters", "create ray.io rayjobs", "create ray.io rayservices", "create jobset.x-k8s.io jobsets", "create keda.sh scaledobjects",
		"create leaderworkerset.x-k8s.io leaderworkersets", "create resource.k8s.io resourceclaimtemplates", "list kueue.x-k8s.io workloads", "list kueue.x-k8s.io localqueues",
	} {
		if !may(t, client, b.Namespace, right) {
			t.Errorf("a deployer may not %s", right)
		}
		for _, elsewhere := range []string{neighbour.Namespace, kube.SystemNamespace, ""} {
			if may(t, client, elsewhere, right) {
				t.Errorf("a deployer may %s in namespace %q", right, elsewhere)
			}
		}
	}
	for _, right := range []string{
		"patch - resourcequotas", "delete - resourcequotas", "update - resourcequotas/status", "create - limitranges", "delete - limitranges",
		"patch - namespaces", "create - serviceaccounts/token", "impersonate - serviceaccounts", "create - endpoints", "create - pods/binding",
		"escalate rbac.authorization.k8s.io roles", "bind rbac.authorization.k8s.io clusterroles", "update - pods/status",
		"create kueue.x-k8s.io localqueues", "patch kueue.x-k8s.io localqueues", "create kueue.x-k8s.io workloads", "patch kueue.x-k8s.io workloads", "delete kueue.x-k8s.io workloads",
		"patch kueue.x-k8s.io workloads/status", "patch ray.io rayjobs/status", "patch resource.k8s.io resourceclaims/status", "create keda.sh triggerauthentications",
		"create gateway.networking.k8s.io gateways",
	} {
		if may(t, client, b.Namespace, right) {
			t.Errorf("a deployer may %s", right)
		}
	}
}

func TestStoredSecrets(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	b := f.bound(t, Policy{})
	f.sandbox.Apply(t, b.Namespace, `{apiVersion: v1, kind: Secret, metadata: {name: of-a-chart}}`)
	must(f.PutSecret(ctx, b, "hub", SecretContent{Data: map[string]string{"old": "1"}}, etag.Condition{}))
	must(f.PutSecret(ctx, b, "hub", SecretContent{Data: map[string]string{"token": "s3cret"}}, etag.Condition{}))
	must(f.PutSecret(ctx, b, "pull", SecretContent{ImagePull: &ImagePullLogin{"registry.example.com", "me", "s3cret"}}, etag.Condition{}))
	if data := must(f.sandbox.Client.CoreV1().Secrets(b.Namespace).Get(ctx, "hub", get)).Data; len(data) != 1 || string(data["token"]) != "s3cret" {
		t.Errorf("the cluster has %q", data)
	}
	listed := must(f.Secrets(ctx, b, db.Page{})).Items
	if len(listed) != 2 || listed[0].Keys[0] != "token" || listed[1].Type != "kubernetes.io/dockerconfigjson" {
		t.Errorf("listed %+v", listed)
	}

	_, err := f.PutSecret(ctx, b, "of-a-chart", SecretContent{Data: map[string]string{"a": "b"}}, etag.Condition{})
	wantError(t, err, fault.Conflict, "not stored through Berth")
	wantError(t, f.DeleteSecret(ctx, b, "of-a-chart", etag.Condition{}), fault.NotFound, "no stored Secret")
	_, err = f.PutSecret(ctx, b, "bad", SecretContent{Data: map[string]string{"no spaces": "s3cret"}}, etag.Condition{})
	if wantError(t, err, fault.Invalid, "no spaces"); strings.Contains(err.Error(), "s3cret") {
		t.Errorf("the error holds the value: %v", err)
	}
	check(f.DeleteSecret(ctx, b, "hub", etag.Condition{}))
	if _, err := f.sandbox.Client.CoreV1().Secrets(b.Namespace).Get(ctx, "hub", get); !apierrors.IsNotFound(err) {
		t.Errorf("after deleting: %v", err)
	}
}
