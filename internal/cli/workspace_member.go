package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/server"
	"github.com/berth-sh/berth/internal/workspace"
)

func memberCommand() *cobra.Command {
	return nounCommand("member", "Manage a workspace's members",
		remoteCommand("list WORKSPACE", "List the members", func(r *remote) error {
			return showList(r, r.workspacePath("members"), "USERNAME,ROLE", func(m workspace.Member) []string {
				return []string{m.Username, string(m.Role) + wordIf(m.FromGroup, " (from a group)", "")}
			})
		}),
		mayTakeLastOwner(addMemberCommand()),
		mayTakeLastOwner(remoteCommand("remove WORKSPACE USER", "Remove a member and revoke their kubeconfigs", func(r *remote) error {
			return withOwnerConsent(r, r.workspacePath("members", r.args[1]), func(path string) error {
				return r.remove(path, "Removed %s from workspace %s.", r.args[1], r.args[0])
			})
		})))
}

func addMemberCommand() *cobra.Command {
	var role string
	cmd := remoteCommand("add WORKSPACE USER", "Add a member, or change their role", func(r *remote) error {
		return withOwnerConsent(r, r.workspacePath("members", r.args[1]), func(path string) error {
			return showChange(r, http.MethodPut, path, server.Membership{Role: authz.Role(role)}, func(m workspace.Member) string {
				return fmt.Sprintf("%s has the %s role in workspace %s.", m.Username, m.Role, r.args[0])
			})
		})
	})
	cmd.Flags().StringVar(&role, "role", "deployer", "viewer, deployer or owner")
	completeWords(cmd, "role", "viewer", "deployer", "owner")
	return cmd
}
