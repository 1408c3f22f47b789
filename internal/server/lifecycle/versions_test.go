package lifecycle

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// thing is something with a version. One with no create request is made by its change.
type thing struct {
	method, path, list string
	// body differs for each n.
	body   func(n int) object
	create func()
}

func (w world) things() map[string]thing {
	admin, below := w.server.Admin, "/workspaces/"+w.Name
	admin.User("ada")
	var registry struct{ URL string }
	admin.Do("GET /registries/charts", nil).Want(http.StatusOK).Into(&registry)
	spare := sandboxtest.Name("spare")
	admin.Do("POST /workspaces", object{"name": spare}).Want(http.StatusCreated)
	namespace := w.platform.Cluster.Namespace(w.t)
	post := func(path string, body object) func() {
		return func() { admin.Do("POST "+path, body).Want(http.StatusCreated) }
	}
	return map[string]thing{
		"binding": {method: "PUT", path: "/workspaces/" + spare + "/bindings/sandbox", list: "/workspaces/" + spare,
			body: func(n int) object {
				return object{"namespace": namespace, "adopt": true, "quota": object{"pods": fmt.Sprint(n + 1)}}
			}},
		"member": {method: "PUT", path: below + "/members/ada", list: below + "/members",
			body: func(n int) object { return object{"role": []string{"viewer", "deployer"}[n%2]} }},
		"preset": {method: "PUT", path: "/presets/small?chart=" + servertest.App, list: "/presets?chart=" + servertest.App,
			body: func(n int) object { return object{"valuesYaml": fmt.Sprint("size: ", n)} }},
		"Secret": {method: "PUT", path: below + "/bindings/sandbox/secrets/hub", list: below + "/bindings/sandbox/secrets",
			body: func(n int) object { return object{"data": object{"token": fmt.Sprint(n)}} }},
		"registry": {method: "PUT", path: "/registries/other", list: "/registries",
			body: func(n int) object {
				return object{"url": registry.URL, "plainHttp": true, "allowedHosts": []string{fmt.Sprint("127.0.0.1:", n+1)}}
			},
			create: post("/registries", object{"name": "other", "url": registry.URL, "plainHttp": true})},
		"user": {method: "PATCH", path: "/users/bob", list: "/users",
			body:   func(n int) object { return object{"disabled": n%2 == 1} },
			create: post("/users", object{"username": "bob", "password": servertest.Password})},
		"workspace": {method: "PUT", path: "/workspaces/lab", list: "/workspaces",
			body:   func(n int) object { return object{"description": fmt.Sprint(n)} },
			create: post("/workspaces", object{"name": "lab"})},
	}
}

// tagOf is an answer's version, which its header and its body must agree on.
func tagOf(t *testing.T, answer servertest.Response) string {
	t.Helper()
	var body etag.Version
	if answer.Want(http.StatusOK).Into(&body); body.ETag == "" || body.ETag != answer.Header.Get("ETag") {
		t.Fatalf("the body has the tag %s, and the header %s", body.ETag, answer.Header.Get("ETag"))
	}
	return body.ETag
}

// race sends one conditional change many times at once, through two replicas. It returns the version of the only one that may win.
func (th thing) race(t *testing.T, replicas []*servertest.Client, first int, header, value string) (tag string) {
	t.Helper()
	answers := make([]servertest.Response, 6)
	var group sync.WaitGroup
	for n := range answers {
		group.Go(func() { answers[n], _ = replicas[n%2].With(header, value).Try(th.method+" "+th.path, th.body(first+n)) })
	}
	group.Wait()
	for _, answer := range answers {
		if answer.Status == http.StatusOK && tag == "" {
			tag = tagOf(t, answer)
		} else if answer.Status != http.StatusPreconditionFailed {
			t.Fatalf("%s with %s: one request must win and the others get 412, but one got %d %s", th.path, header, answer.Status, answer.Body)
		}
	}
	return tag
}

func TestAChangeHoldsOnlyForTheVersionThatWasRead(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		admin := w.server.Admin
		replicas := []*servertest.Client{admin, w.replica().Client}
		for name, th := range w.things() {
			t.Log(name)
			change, remove := th.method+" "+th.path, "DELETE "+th.path
			current := func() string { return tagOf(t, admin.Do("GET "+th.path, nil)) }
			if th.create == nil {
				admin.With("If-Match", "*").Do(change, th.body(0)).Want(http.StatusPreconditionFailed, "has been removed")
				same(t, th.race(t, replicas, 0, "If-None-Match", "*"), current())
				th.create = func() { admin.Do(change, th.body(0)).Want(http.StatusOK) }
			} else {
				th.create()
			}
			first := current()
			admin.Do("GET "+th.list, nil).Want(http.StatusOK, strings.Trim(first, `"`))
			admin.With("If-None-Match", "*").Do(change, th.body(7)).Want(http.StatusPreconditionFailed, "already exists")

			second := th.race(t, replicas, 10, "If-Match", first)
			stale := admin.With("If-Match", first)
			refusal := stale.Do(change, th.body(20)).Want(http.StatusPreconditionFailed, "someone else has changed", "read it again")
			same(t, "application/problem+json", refusal.Header.Get("Content-Type"))
			stale.Do(remove, nil).Want(http.StatusPreconditionFailed)
			same(t, second, current())

			// Programs that send no condition work as ever, and their changes count.
			third := tagOf(t, admin.Do(change, th.body(21)))
			admin.With("If-Match", second).Do(remove, nil).Want(http.StatusPreconditionFailed)
			admin.With("If-Match", third).Do(remove, nil).Want(http.StatusNoContent)

			th.create()
			admin.With("If-Match", first+", "+second+", "+third).Do(change, th.body(22)).Want(http.StatusPreconditionFailed)
			admin.Do(remove, nil).Want(http.StatusNoContent)
		}
	})
}

func TestAStalePageUndoesNothing(t *testing.T) {
	w := onSQLite(t)
	admin, core := w.server.Admin, w.platform.Cluster.Client.CoreV1()
	seen := func(request string, body any) servertest.Workspace {
		return w.As(admin.With("If-Match", tagOf(t, w.Do(request, body))))
	}
	w.deployed("web", nil)

	page := seen("PUT /bindings/sandbox", object{"podSecurity": "privileged"})
	w.Do("PUT /bindings/sandbox", object{"podSecurity": "restricted"}).Want(http.StatusOK)
	page.Do("PUT /bindings/sandbox", object{"podSecurity": "privileged", "quota": object{"pods": "9"}}).Want(http.StatusPreconditionFailed)
	page.Do("DELETE /bindings/sandbox?removeInstances=true", nil).Want(http.StatusPreconditionFailed)
	w.Do("GET /instances/web", nil).Want(http.StatusOK, `"status":"deployed"`)
	namespace, err := core.Namespaces().Get(t.Context(), w.Name, metav1.GetOptions{})
	same(t, nil, err)
	same(t, "restricted", namespace.Labels["pod-security.kubernetes.io/enforce"])

	// A Secret's version is the cluster's, so a change with kubectl counts too.
	page = seen("PUT /bindings/sandbox/secrets/hub", object{"data": object{"token": "first"}})
	hub := func() *corev1.Secret {
		stored, err := core.Secrets(w.Name).Get(t.Context(), "hub", metav1.GetOptions{})
		same(t, nil, err)
		return stored
	}
	rotated := hub()
	rotated.Data["token"] = []byte("rotated")
	_, err = core.Secrets(w.Name).Update(t.Context(), rotated, metav1.UpdateOptions{})
	same(t, nil, err)
	page.Do("PUT /bindings/sandbox/secrets/hub", object{"data": object{"token": "second"}}).Want(http.StatusPreconditionFailed)
	same(t, "rotated", string(hub().Data["token"]))
	same(t, etag.Quote(hub().ResourceVersion), tagOf(t, w.Do("GET /bindings/sandbox/secrets/hub", nil).Without("rotated", "cm90YXRlZA")))

	admin.User("ada")
	users := admin.With("If-Match", tagOf(t, admin.Do("GET /users/ada", nil)))
	admin.Do("PATCH /users/ada", object{"disabled": true}).Want(http.StatusOK)
	users.Do("PATCH /users/ada", object{"disabled": false, "password": "a new password"}).Want(http.StatusPreconditionFailed)
	admin.Do("PATCH /users/ada", object{"password": "a new password"}).Want(http.StatusOK, `"disabled":true`)
}

func TestOnlyARealChangeMakesANewVersion(t *testing.T) {
	w := onSQLite(t)
	admin, small := w.server.Admin, "/presets/small?chart="+servertest.App
	ada := admin.Member(w.Name, "ada", "deployer")
	admin.Do("POST /workspaces", object{"name": "lab"}).Want(http.StatusCreated)
	admin.Do("PUT "+small, object{"valuesYaml": "size: 1", "defaultIn": []string{w.Name, "lab"}}).Want(http.StatusOK)
	wantChanged := func(want string, act func()) {
		t.Helper()
		before := map[string]string{}
		for _, path := range []string{"/workspaces/" + w.Name, "/workspaces/" + w.Name + "/bindings/sandbox", "/workspaces/" + w.Name + "/members/ada", "/users/ada", "/registries/charts", small} {
			before[path] = tagOf(t, admin.Do("GET "+path, nil))
		}
		act()
		for path, tag := range before {
			if changed := tag != tagOf(t, admin.Do("GET "+path, nil)); changed != (path == want) {
				t.Errorf("%s has a new version: %t", path, changed)
			}
		}
	}
	wantChanged("", func() {
		servertest.SignIn(t, w.URL, "ada")
		admin.Do("GET /clusters/sandbox", nil).Want(http.StatusOK)
		// The repair has something to store.
		_, err := w.server.DB.Exec(t.Context(), `UPDATE bindings SET problem = 'an earlier failure'`)
		same(t, nil, err)
		same(t, nil, w.server.Workspaces.Repair(t.Context(), "sandbox"))
		w.Do("GET /bindings/sandbox", nil).Want(http.StatusOK).Without("an earlier failure")
	})
	ada.Do("GET "+small, nil).Want(http.StatusOK, w.Name).Without(`"lab"`)
	wantChanged("/users/ada", func() {
		ada.Do("PUT /me/password", object{"currentPassword": servertest.Password, "password": "a new password"}).Want(http.StatusNoContent)
	})
	wantChanged(small, func() { admin.Do("DELETE /workspaces/lab", nil).Want(http.StatusNoContent) })
	wantChanged(small, func() {
		admin.Do("PUT /presets/large?chart="+servertest.App, object{"valuesYaml": "size: 9", "defaultIn": []string{w.Name}}).Want(http.StatusOK)
	})
}
