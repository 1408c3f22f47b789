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
				return []string{m.Username, roleOf(m)}
			})
		}),
		mayTakeLastOwner(addMemberCommand()),
		mayTakeLastOwner(remoteCommand("remove WORKSPACE USER", "Remove a member and revoke their kubeconfigs", func(r *remote) error {
			return removeAccess(r, r.workspacePath("members", r.args[1]), "Removed "+r.args[1]+" from workspace "+r.args[0])
		})))
}

func addMemberCommand() *cobra.Command {
	var role string
	var replace bool
	cmd := remoteCommand("add WORKSPACE USER", "Add a member, or with --replace change their role", func(r *remote) error {
		return giveRole(r, authz.Role(role), replace)
	})
	cmd.Flags().BoolVar(&replace, "replace", false, "change the role of a user who is a member already")
	cmd.Flags().StringVar(&role, "role", "deployer", "viewer, deployer or owner")
	completeWords(cmd, "role", "viewer", "deployer", "owner")
	return cmd
}

func giveRole(r *remote, role authz.Role, replace bool) error {
	path := r.workspacePath("members", r.args[1])
	stored, err := lookUp[workspace.Member](r, path)
	if err != nil {
		return err
	}
	has := func(m workspace.Member) string {
		return fmt.Sprintf("%s has the %s role in workspace %s", m.Username, roleOf(m), r.args[0])
	}
	switch {
	case stored.ETag != "" && stored.Role == role && !stored.FromGroup:
		return r.show(stored, func() { r.say("%s.", has(stored)) })
	case stored.ETag != "" && !replace:
		return fmt.Errorf("%s already, so nothing was changed: add --replace to give them the %s role", has(stored), role)
	}
	return withOwnerConsent(r, path, func(path string) error {
		return showChange(r.ifUnchanged(stored.ETag), http.MethodPut, path, server.Membership{Role: role}, func(m workspace.Member) string {
			return has(m) + wordIf(stored.ETag == "", ".", ", in place of "+roleOf(stored)+".")
		})
	})
}

func roleOf(m workspace.Member) string {
	return string(m.Role) + wordIf(m.FromGroup, " (from a group)", "")
}
