package cluster

import (
	"bytes"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/secret"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAddKeepsTheCredentialSealed(t *testing.T) {
	kubeconfig := must(kube.CreateAccount(t.Context(), sandboxtest.Shared(t).Config))
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		ctx, clusters := t.Context(), New(d, must(secret.Parse(secret.NewKey())))
		request := NewCluster{Name: "prod", ClusterAccess: ClusterAccess{Kubeconfig: string(kubeconfig)}}
		if added := must(clusters.Add(ctx, request)); !added.Healthy || !strings.HasPrefix(added.Version, "v1.") {
			t.Errorf("added %+v", added)
		}
		if _, err := clusters.Add(ctx, request); !errors.Is(err, fault.Conflict) {
			t.Errorf("adding it twice: %v", err)
		}
		token := must(clusters.Config(ctx, "prod")).BearerToken
		sealed := must(db.All(ctx, d, db.Column[[]byte], `SELECT credential_sealed FROM clusters`))[0]
		if !bytes.Contains(kubeconfig, []byte(token)) || bytes.Contains(sealed, []byte(token)) {
			t.Error("the token must come back whole, and not be stored in the clear")
		}
		if updated := must(clusters.Update(ctx, "prod", ClusterChange{PublicURL: new("https://k8s.example.com")})); updated.PublicURL == "" {
			t.Errorf("updated to %+v", updated)
		}

		revoked := kube.Credential{Server: sandboxtest.Shared(t).Config.Host, Insecure: true, Token: "revoked"}
		must(d.Exec(ctx, `UPDATE clusters SET credential_sealed = $1`, must(clusters.keys.SealJSON(label("prod"), revoked))))
		if _, err := clusters.Probe(ctx, "prod"); err != nil {
			t.Fatal(err)
		}
		if seen := must(clusters.List(ctx, db.Page{})).Items[0]; seen.Healthy || seen.Version == "" || !strings.Contains(seen.Problem, "revoked") {
			t.Errorf("with a revoked token: %+v", seen)
		}
		if first, second := clusters.Delete(ctx, "prod"), clusters.Delete(ctx, "prod"); first != nil || !errors.Is(second, fault.NotFound) {
			t.Errorf("deleting twice: %v, then %v", first, second)
		}
	})
}

func TestAddNamesWhatIsWrong(t *testing.T) {
	sandbox := sandboxtest.Shared(t)
	weak := must(sandbox.Client.CoreV1().ServiceAccounts(sandbox.Namespace(t)).CreateToken(t.Context(), "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{}))
	closed := httptest.NewTLSServer(nil)
	closed.Close()
	clusters := New(dbtest.Open(t, dbtest.SQLiteFile(t)), must(secret.Parse(secret.NewKey())))

	for want, edit := range map[string]func(*rest.Config){
		"may not get all resources, list all": func(*rest.Config) {},
		"does not accept the credential":      func(c *rest.Config) { c.BearerToken = "wrong" },
		"not signed by":                       func(c *rest.Config) { c.CAData = nil },
		"not valid for other":                 func(c *rest.Config) { c.ServerName = "other" },
		"connection refused":                  func(c *rest.Config) { c.Host = closed.URL },
	} {
		config := kube.WithToken(sandbox.Config, weak.Status.Token)
		edit(config)
		_, err := clusters.Add(t.Context(), NewCluster{Name: "prod", ClusterAccess: ClusterAccess{Kubeconfig: string(must(kube.Kubeconfig(config, "c", "")))}})
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got: %v", want, err)
		}
	}
	if names := must(clusters.Names(t.Context())); len(names) > 0 {
		t.Errorf("left behind: %v", names)
	}
}
