// Package demo runs a Berth server beside a sandbox, and sets it up through its API as an admin would.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/sandbox"
)

// Options are the server's own settings, and where its program is.
type Options struct {
	Berth, Data, Listen string
	// Password may be empty. One is then made, and kept in Data.
	Password string
	Progress func(step string)
}

// Demo is a running server.
type Demo struct {
	Options
	server *server
	// signsIn is false if the admin has chosen another password since the first start.
	signsIn bool
}

// Start returns once the server knows the sandbox. After the first start it changes only the sandbox's addresses.
func Start(ctx context.Context, options Options, cluster sandbox.Info) (_ *Demo, err error) {
	d := &Demo{Options: options}
	if d.Password, err = d.password(); err != nil {
		return nil, err
	}
	d.Progress("Starting the Berth server")
	if d.server, err = startServer(ctx, d.Options); err != nil {
		return nil, err
	}
	if err := d.setUp(ctx, cluster); err != nil {
		d.Stop()
		return nil, err
	}
	return d, nil
}

// Failed delivers the reason if the server ends by itself.
func (d *Demo) Failed() <-chan error { return d.server.failed }

// Stop ends the server.
func (d *Demo) Stop() { d.server.stop() }

func (o Options) path(name string) string { return filepath.Join(o.Data, "demo", name) }

func (o Options) password() (string, error) {
	if err := os.MkdirAll(o.path(""), 0o700); err != nil || o.Password != "" {
		return o.Password, err
	}
	kept, err := os.ReadFile(o.path("password"))
	if !errors.Is(err, fs.ErrNotExist) {
		return string(kept), err
	}
	password := rand.Text()
	return password, os.WriteFile(o.path("password"), []byte(password), 0o600)
}

func (d *Demo) signIn(ctx context.Context) (*client.Client, error) {
	c := &client.Client{Server: d.server.url}
	session, err := client.Call[struct{ Token string }](ctx, c, http.MethodPost, "/auth/login", object{"username": "admin", "password": d.Password})
	c.Token, d.signsIn = session.Token, err == nil
	return c, err
}

// Welcome tells the user where to go and what to try.
func (d *Demo) Welcome(w io.Writer, cluster sandbox.Info) error {
	password := "the password that you set"
	if d.signsIn {
		password = d.Password
	}
	berth := d.Berth
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, berth); err == nil && filepath.IsLocal(relative) {
			berth = filepath.Dir(relative) + string(filepath.Separator) + filepath.Base(relative)
		}
	}
	_, err := fmt.Fprintf(w, `
Berth is ready. The cluster is a sandbox: its control plane is real, but its containers do not run.

  Address     %[1]s
  Sign in     admin / %[2]s
  Kubeconfig  %[3]s

Try these in another terminal. The second asks for too much, and is told what would run.

  %[4]s login %[1]s -u admin
  %[4]s deploy chat charts/vllm-serve -w demo --set replicas=2
  %[4]s deploy chat charts/vllm-serve -w demo

Ctrl-C stops everything. The next start finds it as it was.
`, d.server.url, password, cluster.Kubeconfig(), berth)
	return err
}
