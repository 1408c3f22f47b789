package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/server"
)

func userCommand() *cobra.Command {
	return nounCommand("user", "Manage users and passwords",
		remoteCommand("list [SEARCH]", "List users, or those whose name holds a text", listUsers),
		createUserCommand(),
		remoteCommand("password [USER]", "Change your password, or reset a user's", changePassword),
		mayTakeLastOwner(changeUserCommand("disable", "Shut a user out, and end their sessions, tokens and kubeconfigs", identity.UserChange{Disabled: new(true)})),
		changeUserCommand("enable", "Let a disabled user sign in again", identity.UserChange{Disabled: new(false)}),
		changeUserCommand("promote", "Make a user an admin", identity.UserChange{Admin: new(true)}),
		changeUserCommand("demote", "Make an admin an ordinary user", identity.UserChange{Admin: new(false)}),
		mayTakeLastOwner(remoteCommand("delete USER", "Delete a user; what they deployed stays", func(r *remote) error {
			return removeAccess(r, client.Path("users", r.args[0]), "Deleted user "+r.args[0])
		})),
		remoteCommand("me", "Show who is signed in", func(r *remote) error {
			return showChange(r, http.MethodGet, "/me", nil, func(me server.Me) string {
				return me.Username + wordIf(me.Admin, " (admin)", "") + " at " + r.Server
			})
		}))
}

func listUsers(r *remote) error {
	return showList(r, client.Query("/users", "search", r.args[0]), "USERNAME,ROLE,STATE,CREATED", func(u identity.User) []string {
		return []string{u.Username, wordIf(u.Admin, "admin", "user"), wordIf(u.Disabled, "disabled", "active"), r.ago(u.CreatedAt)}
	})
}

func createUserCommand() *cobra.Command {
	var user server.NewUser
	cmd := remoteCommand("create NAME", "Create a user; the password is asked for, or read from a pipe", func(r *remote) (err error) {
		if user.Password, err = askNewPassword(r.cmd); err != nil {
			return err
		}
		user.Username = r.args[0]
		return showChange(r, http.MethodPost, "/users", user, func(u identity.User) string {
			return "Created user " + u.Username + wordIf(user.PersonalWorkspace, ", with a personal workspace.", ".")
		})
	})
	cmd.Flags().BoolVar(&user.Admin, "admin", false, "make the user an admin")
	cmd.Flags().BoolVar(&user.PersonalWorkspace, "personal-workspace", false, "give the user a workspace of their own, with the default quota")
	clusterFlag(cmd, &user.Cluster, "the personal workspace's cluster (default: the only one)")
	return cmd
}

func changeUserCommand(verb, short string, change identity.UserChange) *cobra.Command {
	return remoteCommand(verb+" USER", short, func(r *remote) error {
		return withOwnerConsent(r, client.Path("users", r.args[0]), func(path string) error {
			return showChange(r, http.MethodPatch, path, change, func(u identity.User) string {
				return "User " + u.Username + " is " + verb + "d."
			})
		})
	})
}

func changePassword(r *remote) (err error) {
	var change server.PasswordChange
	if r.args[0] == "" {
		if change.CurrentPassword, err = askSecret(r.cmd, "Current password"); err != nil {
			return err
		}
	}
	if change.Password, err = askNewPassword(r.cmd); err != nil {
		return err
	}
	if r.args[0] != "" {
		return showChange(r, http.MethodPatch, client.Path("users", r.args[0]), identity.UserChange{Password: &change.Password},
			func(u identity.User) string {
				return "Reset the password of " + u.Username + ", and ended their sessions and tokens." + wordIf(u.Disabled, " The user is still disabled.", "")
			})
	}
	if err = r.Do(r.ctx, http.MethodPut, "/me/password", change); err == nil {
		r.say("Changed your password.")
	}
	return err
}
