package workspace

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/secret"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("want a %v error with %q, got: %v", kind, text, err)
	}
}

// fixture has users ann and bob, and the sandbox as cluster c, reached with no more than kube.Rights.
type fixture struct {
	*Workspaces
	sandbox *sandboxtest.Cluster
}

func newFixture(t *testing.T) fixture { return fixtureIn(t, dbtest.Open(t, dbtest.SQLiteFile(t))) }

func fixtureIn(t *testing.T, d *db.DB) fixture {
	f := fixture{New(d, cluster.New(d, must(secret.Parse(secret.NewKey())))), sandboxtest.Shared(t)}
	f.register(t, "c")
	must(d.Exec(t.Context(), `INSERT INTO users (name, password_hash, admin, disabled, created_at) VALUES ('ann', '', FALSE, FALSE, $1), ('bob', '', FALSE, FALSE, $1)`, db.Now()))
	t.Cleanup(func() {
		for _, name := range must(db.All(context.Background(), d, db.Column[string], `SELECT name FROM workspaces`)) {
			check(f.Delete(context.Background(), name))
		}
	})
	return f
}

func (f fixture) register(t *testing.T, name string) {
	access := cluster.ClusterAccess{Kubeconfig: string(must(kube.CreateAccount(t.Context(), f.sandbox.Config)))}
	must(f.clusters.Add(t.Context(), cluster.NewCluster{Name: name, ClusterAccess: access}))
}

func (f fixture) workspace(t *testing.T) string {
	name := sandboxtest.Name("ws")
	check(f.Create(t.Context(), NewWorkspace{Name: name}))
	return name
}

func (f fixture) bound(t *testing.T, policy Policy) Binding {
	return must(f.Bind(t.Context(), f.workspace(t), "c", BindingRequest{Policy: policy}, etag.Condition{})).Binding
}

func TestWhoSeesWhichWorkspace(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		ctx, f := t.Context(), fixtureIn(t, d)
		for _, name := range []string{"one", "two", "three"} {
			check(f.Create(ctx, NewWorkspace{Name: name}))
		}
		must(f.PutMember(ctx, "one", "ann", authz.Viewer, etag.Condition{}))
		check(f.SetGroupRoles(ctx, "ann", map[string]authz.Role{"three": authz.Owner}))
		check(f.SetGroupRoles(ctx, "ann", map[string]authz.Role{"one": authz.Owner, "two": authz.Deployer, "absent": authz.Owner}))

		for _, test := range []struct {
			caller       authz.Caller
			search, want string
		}{
			{authz.Caller{Name: "ann"}, "", "one:viewer two:deployer"},
			{authz.Caller{Name: "ann", Only: "two"}, "", "two:deployer"},
			{authz.Caller{Name: "bob"}, "", ""},
			{authz.Caller{Name: "bob", Admin: true}, "T", "three:owner two:owner"},
			{authz.Caller{Name: "bob", Admin: true}, "%", ""},
			{authz.Caller{Name: "bob", Admin: true, Only: "one"}, "", "one:owner"},
		} {
			var got []string
			for _, w := range must(f.List(ctx, test.caller, test.search, db.Page{})).Items {
				got = append(got, w.Name+":"+string(w.Role))
			}
			if diff := cmp.Diff(test.want, strings.Join(got, " ")); diff != "" {
				t.Errorf("%+v: %s", test.caller, diff)
			}
		}
		check(f.RemoveMember(ctx, "one", "ann", etag.Condition{}))
		if role := must(f.Role(ctx, "one", "ann")); role != "" {
			t.Errorf("a removed member is still %s", role)
		}
		_, err := f.PutMember(ctx, "one", "nobody", authz.Owner, etag.Condition{})
		wantError(t, err, fault.NotFound, `no user "nobody"`)
		wantError(t, f.Create(ctx, NewWorkspace{Name: "one"}), fault.Conflict, "already exists")
		wantError(t, f.Create(ctx, NewWorkspace{Name: "No Good"}), fault.Invalid, "not a valid name")
	})
}

func TestPersonalWorkspace(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	taken, free := f.sandbox.Namespace(t), sandboxtest.Name("me")
	for _, name := range []string{taken, free + "@example.com"} {
		must(f.db.Exec(ctx, `INSERT INTO users (name, password_hash, admin, disabled, created_at) VALUES ($1, '', FALSE, FALSE, $2)`, name, db.Now()))
	}
	name := must(f.CreatePersonal(ctx, free+"@example.com", ""))
	if name != free+"-example-com" || must(f.Role(ctx, name, free+"@example.com")) != authz.Owner || !cmp.Equal(must(f.Binding(ctx, name, "")).Quota, DefaultQuota()) {
		t.Errorf("workspace %s is not the user's own with the default quota", name)
	}
	_, err := f.CreatePersonal(ctx, taken, "")
	wantError(t, err, fault.Conflict, "already exists on cluster")
	_, err = f.Role(ctx, taken, taken)
	wantError(t, err, fault.NotFound, "no workspace")
}
