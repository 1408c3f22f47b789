package cli

import (
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/identity"
)

func tokenCommand() *cobra.Command {
	return nounCommand("token", "Manage your API tokens",
		remoteCommand("list", "List your API tokens", func(r *remote) error {
			return showList(r, "/tokens", "NAME,LIMITED TO,CREATED,EXPIRES,MADE BY", func(t identity.Token) []string {
				return []string{t.Name, t.Workspace, r.ago(t.CreatedAt), r.expiry(t.ExpiresAt) + signOnNote(r, t), t.MadeBy}
			})
		}),
		createTokenCommand(),
		remoteCommand("delete TOKEN", "Revoke an API token, with the tokens and kubeconfigs that it made", deleteToken))
}

// signOnNote tells of an earlier end, which a new sign-on puts off.
func signOnNote(r *remote, t identity.Token) string {
	switch {
	case t.SignOnBy.IsZero(), t.SignOnBy.After(t.ExpiresAt):
		return ""
	case t.SignOnBy.After(r.Now()):
		return " (" + r.expiry(t.SignOnBy) + " unless you sign on again)"
	}
	return " (your sign-on " + r.expiry(t.SignOnBy) + ")"
}

func deleteToken(r *remote) error {
	tokens, err := client.All[identity.Token](r.ctx, r.Client, "/tokens")
	if err != nil {
		return err
	}
	family := []string{r.args[0]}
	for i := 0; i < len(family); i++ {
		for _, t := range tokens {
			if t.MadeBy != "" && t.MadeBy == family[i] {
				family = append(family, t.Name)
			}
		}
	}
	made := wordIf(len(family) > 1, ", and those that it made: "+strings.Join(family[1:], ", "), "")
	return r.remove(client.Path("tokens", r.args[0]), "Revoked token %s%s.", r.args[0], made)
}

func createTokenCommand() *cobra.Command {
	var request identity.TokenRequest
	var lifetime span
	cmd := remoteCommand("create NAME", "Create an API token and print it, once", func(r *remote) error {
		if request.Name = r.args[0]; r.given("lifetime") {
			request.ExpiresAt = time.Now().Add(lifetime.Duration)
		}
		return showChange(r, http.MethodPost, "/tokens", request, func(t identity.Token) string {
			r.note("Token %s %s%s, and is not shown again.", t.Name, r.expires(t.ExpiresAt), signOnNote(r, t))
			return t.Secret
		})
	})
	cmd.Flags().StringVarP(&request.Workspace, "workspace", "w", "", "limit the token to this workspace")
	cmd.Flags().Var(&lifetime, "lifetime", "how long it lasts, such as 12h or 30d (default: 90d)")
	completeFlag(cmd, "workspace", completeFrom("WORKSPACE"))
	return cmd
}
