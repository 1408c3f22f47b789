package server_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
	"github.com/berth-sh/berth/internal/workspace"
)

func TestEnablingAUserRevivesNothing(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ada := s.Admin.User("ada")
		script := tokenOf(ada, object{"name": "ci"})
		s.Admin.Do("PATCH /users/ada", object{"disabled": false}).Want(http.StatusOK)
		script.Do("GET /me", nil).Want(http.StatusOK)

		s.Admin.Do("PATCH /users/ada", object{"disabled": true}).Want(http.StatusOK)
		if _, err := s.Users.StartSession(t.Context(), "ada"); err == nil {
			t.Error("a sign-in that was under way got a session")
		}
		s.Admin.Do("PATCH /users/ada", object{"disabled": false}).Want(http.StatusOK)
		ada.Do("GET /me", nil).Want(http.StatusUnauthorized)
		script.Do("GET /me", nil).Want(http.StatusUnauthorized)
		servertest.SignIn(t, s.URL, "ada").Do("GET /tokens", nil).Want(http.StatusOK, `"items":[]`)
	})
}

func TestRevokingATokenEndsTheTokensThatItMade(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ada := s.Admin.User("ada")
		first := tokenOf(ada, object{"name": "first"})
		leaked, sibling := tokenOf(first, object{"name": "leaked"}), tokenOf(first, object{"name": "sibling"})
		child := tokenOf(leaked, object{"name": "child"})
		grandchild := tokenOf(child, object{"name": "grandchild"})
		ada.Do("GET /tokens", nil).Want(http.StatusOK, `"name":"grandchild","madeBy":"child"`).Without("signOnBy")
		underWay, err := s.Users.Authenticate(t.Context(), child.Token)
		if err != nil {
			t.Fatal(err)
		}

		ada.Do("DELETE /tokens/leaked", nil).Want(http.StatusNoContent)
		ada.Do("POST /auth/logout", nil).Want(http.StatusNoContent)
		for token, status := range map[*servertest.Client]int{first: 200, sibling: 200, leaked: 401, child: 401, grandchild: 401} {
			token.Do("GET /me", nil).Want(status)
		}
		if _, err := s.Users.CreateToken(t.Context(), underWay, identity.TokenRequest{Name: "late"}); !errors.Is(err, fault.Unauthenticated) {
			t.Errorf("a request that was under way made a token: %v", err)
		}
		s.Admin.Do("GET /audit?action=delete-token", nil).Want(http.StatusOK, `"alsoRevoked":"child, grandchild"`)
	})
}

// wayOut takes from a deployer, who has the API token "first", the access that they have through a token which that made.
type wayOut func(admin servertest.Workspace, user *servertest.Client, name string)

var waysOut = map[string]wayOut{
	"revoked": func(_ servertest.Workspace, user *servertest.Client, _ string) {
		user.Do("DELETE /tokens/first", nil).Want(http.StatusNoContent)
	},
	"demoted": func(admin servertest.Workspace, _ *servertest.Client, name string) {
		admin.Do("PUT /members/"+name, object{"role": "viewer"}).Want(http.StatusOK)
	},
	"removed": func(admin servertest.Workspace, _ *servertest.Client, name string) {
		admin.Do("DELETE /members/"+name, nil).Want(http.StatusNoContent)
	},
	"disabled": func(admin servertest.Workspace, _ *servertest.Client, name string) {
		admin.Client.Do("PATCH /users/"+name, object{"disabled": true}).Want(http.StatusOK)
		admin.Client.Do("PATCH /users/"+name, object{"disabled": false}).Want(http.StatusOK)
	},
	"reset": func(admin servertest.Workspace, _ *servertest.Client, name string) {
		admin.Client.Do("PATCH /users/"+name, object{"password": "another password"}).Want(http.StatusOK)
	},
	"deleted": func(admin servertest.Workspace, _ *servertest.Client, name string) {
		admin.Client.Do("DELETE /users/"+name, nil).Want(http.StatusNoContent)
	},
}

func secondToken(user *servertest.Client) *servertest.Client {
	return tokenOf(tokenOf(user, object{"name": "first"}), object{"name": "second"})
}

// kubectl returns a call to the cluster with a new kubeconfig.
func kubectl(t *testing.T, w servertest.Workspace) func() error {
	var issued workspace.Kubeconfig
	w.Do("POST /bindings/sandbox/kubeconfig", nil).Want(http.StatusOK).Into(&issued)
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(issued.Kubeconfig))
	if err != nil {
		t.Fatal(err)
	}
	pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(w.Name)
	return func() error {
		_, err := pods.List(t.Context(), metav1.ListOptions{})
		return err
	}
}

func TestAKubeconfigEndsWithWhatMadeIt(t *testing.T) {
	t.Parallel()
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		w := servertest.Connect(s.Admin, sandboxtest.Shared(t)).Workspace(object{})
		ended, users := map[string]func() error{}, map[string]*servertest.Client{}
		for name := range waysOut {
			users[name] = w.Member(w.Name, name, "deployer")
			ended[name] = kubectl(t, w.As(secondToken(users[name])))
		}
		kept, elsewhere := kubectl(t, w.As(users["revoked"])), servertest.SignIn(t, s.URL, "revoked")
		ended["signed out"] = kubectl(t, w.As(elsewhere))
		elsewhere.Do("POST /auth/logout", nil).Want(http.StatusNoContent)
		for name, takeAway := range waysOut {
			takeAway(w, users[name], name)
		}
		w.Do("PUT /members/demoted", object{"role": "deployer"}).Want(http.StatusOK)
		for name, call := range ended {
			sandboxtest.Eventually(t, func() error {
				if err := call(); !apierrors.IsUnauthorized(err) {
					return errors.Join(fmt.Errorf("the kubeconfig of one who was %s is not refused", name), err)
				}
				return nil
			})
		}
		if err := kept(); err != nil {
			t.Errorf("the kubeconfig that the same user's session made: %v", err)
		}
	})
}

func TestAFollowedLogEndsWithItsReadersAccessOnEveryReplica(t *testing.T) {
	t.Parallel()
	config := servertest.ConfigFor(dbtest.PostgresURL(t))
	first, second := servertest.Start(t, config), servertest.Start(t, config)
	w := servertest.Connect(first.Admin, sandboxtest.Shared(t)).Workspace(object{})
	w.Install("web", nil).Want(http.StatusAccepted)
	w.Await("web", instance.Deployed)
	type ending struct {
		text string
		err  error
	}
	follow := func(reader *servertest.Client) <-chan ending {
		log, err := (&client.Client{Server: second.URL, Token: reader.Token}).Open(t.Context(), http.MethodGet, "/workspaces/"+w.Name+"/instances/web/logs?follow=true", nil)
		if err != nil {
			t.Fatal(err)
		}
		ended := make(chan ending, 1)
		go func() {
			defer func() { _ = log.Close() }()
			text, err := io.ReadAll(log)
			ended <- ending{string(text), err}
		}()
		return ended
	}
	kept, logs := follow(w.Member(w.Name, "kept", "deployer")), map[string]<-chan ending{}
	for name, takeAway := range waysOut {
		user := w.Member(w.Name, name, "deployer")
		logs[name] = follow(secondToken(user))
		takeAway(w, user, name)
	}
	for name, log := range logs {
		sandboxtest.Eventually(t, func() error {
			if len(log) == 0 {
				return fmt.Errorf("one who was %s still follows the log", name)
			}
			return nil
		})
		if end := <-log; end.err == nil || !strings.Contains(end.err.Error(), "has ended the stream") || !strings.Contains(end.text, "[berth] This log ends here") {
			t.Errorf("%s: %q, %v", name, end.text, end.err)
		}
	}
	if len(kept) > 0 {
		t.Errorf("a deployer's log has ended: %v", <-kept)
	}
	first.Admin.Do("GET /audit?action=get-logs&actor=demoted", nil).Want(http.StatusOK, `"outcome":"denied"`)
}

func TestTheLastOwnerGoesOnlyWithConsent(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for i, change := range []struct {
			request string
			body    any
		}{
			{"PUT /workspaces/NAME/members/NAME", object{"role": "deployer"}},
			{"DELETE /workspaces/NAME/members/NAME", nil},
			{"PATCH /users/NAME", object{"disabled": true}},
			{"DELETE /users/NAME", nil},
		} {
			name := fmt.Sprint("lab", i)
			request := strings.ReplaceAll(change.request, "NAME", name)
			s.Admin.Do("POST /workspaces", object{"name": name}).Want(http.StatusCreated)
			owner := s.Admin.Member(name, name, "owner")
			// An owner who cannot sign in is none to count on.
			s.Admin.Member(name, name+"-away", "owner")
			s.Admin.Do("PATCH /users/"+name+"-away", object{"disabled": true}).Want(http.StatusOK)

			s.Admin.Do(request, change.body).Want(http.StatusConflict, name+" is the last owner of "+name, "query.allowNoOwner")
			owner.Do("PUT /workspaces/"+name+"/members/"+name, object{"role": "owner"}).Want(http.StatusOK)
			if answer := s.Admin.Do(request+"?allowNoOwner=true", change.body); answer.Status >= http.StatusMultipleChoices {
				t.Errorf("%s with consent: %s", request, answer.Body)
			}
			s.Admin.Do("GET /audit?limit=1", nil).Want(http.StatusOK, `"outcome":"succeeded"`, `"lastOwnerOf":"`+name)
		}
	})
}

func TestTwoOwnersCannotBothLeave(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Admin.Do("POST /workspaces", object{"name": "lab"}).Want(http.StatusCreated)
		s.Admin.Member("lab", "ada", "owner")
		s.Admin.Member("lab", "bob", "owner")
		statuses := make([]int, 2)
		var both sync.WaitGroup
		for i, request := range []string{"DELETE /workspaces/lab/members/ada", "DELETE /users/bob"} {
			both.Go(func() {
				answer, _ := s.Admin.Try(request, nil)
				statuses[i] = answer.Status
			})
		}
		both.Wait()
		if slices.Sort(statuses); !slices.Equal(statuses, []int{http.StatusNoContent, http.StatusConflict}) {
			t.Errorf("got %v", statuses)
		}
	})
}
