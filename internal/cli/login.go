package cli

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/server"
)

type loginOptions struct {
	username   string
	tokenStdin bool
}

func loginCommand() *cobra.Command {
	var options loginOptions
	cmd := &cobra.Command{
		Use:   "login [SERVER]",
		Short: "Sign in to a Berth server",
		Long: "Sign in to a Berth server, and remember the session. The password is asked for, or read from a pipe.\n" +
			"Scripts can set BERTH_SERVER and BERTH_TOKEN instead.",
		Example: "  berth login https://berth.example.com -u alice\n  echo \"$PASSWORD\" | berth login -u admin",
		Args:    cobra.MaximumNArgs(1),
		RunE:    options.run,
	}
	cmd.Flags().StringVarP(&options.username, "username", "u", "", "sign in with a password (default: through the identity provider, if the server has one)")
	cmd.Flags().Bool("password-stdin", false, "read the password from standard input, as happens anyway with a pipe")
	cmd.Flags().BoolVar(&options.tokenStdin, "token-stdin", false, "read an API token instead of a password")
	return cmd
}

func (o *loginOptions) run(cmd *cobra.Command, args []string) error {
	last, err := client.Current()
	if err != nil {
		return err
	}
	c := &client.Client{}
	if c.Server, err = client.ParseServer(cmp.Or(append(args, last.Server)...)); err != nil {
		return err
	}
	if c.Token, err = o.token(cmd, c); err != nil {
		return err
	}
	me, err := client.Get[server.Me](cmd.Context(), c, "/me")
	if err != nil {
		return err
	}
	profile := client.Profile{Server: c.Server, Token: c.Token, Workspace: me.Workspace}
	// The workspace in use outlasts a session, unless this user cannot see it.
	if saved, _ := client.Saved(); saved.Server == c.Server && saved.Workspace != "" &&
		c.Do(cmd.Context(), http.MethodGet, client.Path("workspaces", saved.Workspace), nil) == nil {
		profile.Workspace = saved.Workspace
	}
	if err := profile.Save(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Signed in to %s as %s.\n", c.Server, me.Username)
	return err
}

func (o *loginOptions) token(cmd *cobra.Command, c *client.Client) (_ string, err error) {
	if o.tokenStdin {
		return askSecret(cmd, "Token")
	}
	login := server.Login{Username: o.username}
	if login.Username == "" {
		methods, err := client.Get[server.SignInMethods](cmd.Context(), c, "/auth/methods")
		if err != nil {
			return "", err
		}
		if methods.OIDC {
			return c.SignOn(cmd.Context(), func(address string) {
				cmd.PrintErrf("Sign in at this address, in a browser on this machine:\n  %s\n", address)
				showInBrowser(address)
			})
		}
		if login.Username, err = askLine(cmd, "Username: "); err != nil {
			return "", err
		}
	}
	if login.Password, err = askSecret(cmd, "Password"); err != nil {
		return "", err
	}
	session, err := client.Call[identity.Session](cmd.Context(), c, http.MethodPost, "/auth/login", login)
	return session.Token, err
}

func logoutCommand() *cobra.Command {
	return remoteCommand("logout", "End your session and forget it", func(r *remote) error {
		saved, err := client.Saved()
		if err != nil {
			return err
		}
		if saved.Token == r.Token {
			saved.Token = ""
			if err := saved.Save(); err != nil {
				return err
			}
		}
		if err := r.Do(r.ctx, http.MethodPost, "/auth/logout", nil); err != nil && client.StatusOf(err) != http.StatusUnauthorized {
			return err
		}
		r.say("Signed out of %s.", r.Server)
		return nil
	})
}
