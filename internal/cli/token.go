package cli

import (
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/identity"
)

func tokenCommand() *cobra.Command {
	return nounCommand("token", "Manage your API tokens",
		remoteCommand("list", "List your API tokens", func(r *remote) error {
			return showList(r, "/tokens", "NAME,LIMITED TO,CREATED,EXPIRES", func(t identity.Token) []string {
				return []string{t.Name, t.Workspace, relative(t.CreatedAt), relative(t.ExpiresAt)}
			})
		}),
		createTokenCommand(),
		remoteCommand("delete TOKEN", "Revoke an API token", func(r *remote) error {
			return r.remove(client.Path("tokens", r.args[0]), "Revoked token %s.", r.args[0])
		}))
}

func createTokenCommand() *cobra.Command {
	var request identity.TokenRequest
	var lifetime span
	cmd := remoteCommand("create NAME", "Create an API token and print it, once", func(r *remote) error {
		if request.Name = r.args[0]; r.given("lifetime") {
			request.ExpiresAt = time.Now().Add(lifetime.Duration)
		}
		return showChange(r, http.MethodPost, "/tokens", request, func(t identity.Token) string {
			r.note("Token %s expires %s, and is not shown again.", t.Name, relative(t.ExpiresAt))
			return t.Secret
		})
	})
	cmd.Flags().StringVarP(&request.Workspace, "workspace", "w", "", "limit the token to this workspace")
	cmd.Flags().Var(&lifetime, "lifetime", "how long it lasts, such as 12h or 30d (default: 90d)")
	completeFlag(cmd, "workspace", completeFrom("WORKSPACE"))
	return cmd
}
