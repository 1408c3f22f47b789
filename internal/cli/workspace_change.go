package cli

import (
	"errors"
	"math"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/server"
	"github.com/berth-sh/berth/internal/workspace"
)

type workspaceOptions struct {
	description           string
	lifetime, maxLifetime span
	idleLimit             span
}

func (o *workspaceOptions) bind(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&o.description, "description", "", "what the workspace is for")
	cmd.Flags().Var(&o.lifetime, "lifetime", "stop new instances after this long, such as 7d; 0 is never")
	cmd.Flags().Var(&o.maxLifetime, "max-lifetime", "how far ahead deployers can set an expiry; 0 is no limit")
	cmd.Flags().Var(&o.idleLimit, "idle-limit", "announce, and then stop, instances whose GPUs are all idle for this long, such as 2h; 0 is never")
	return cmd
}

func (o *workspaceOptions) over(r *remote, settings workspace.WorkspaceSettings) workspace.WorkspaceSettings {
	setIfGiven(r, "description", &settings.Description, o.description)
	setIfGiven(r, "lifetime", &settings.LifetimeSeconds, int64(o.lifetime.Seconds()))
	setIfGiven(r, "max-lifetime", &settings.MaxLifetimeSeconds, int64(o.maxLifetime.Seconds()))
	setIfGiven(r, "idle-limit", &settings.IdleLimitSeconds, int64(math.Ceil(o.idleLimit.Seconds())))
	return settings
}

func createWorkspaceCommand() *cobra.Command {
	var o workspaceOptions
	var binding bindingOptions
	var owner string
	cmd := o.bind(remoteCommand("create NAME", "Create a workspace and bind it to a cluster", func(r *remote) error {
		request := workspace.NewWorkspace{Name: r.args[0], WorkspaceSettings: o.over(r, workspace.WorkspaceSettings{})}
		if err := r.Do(r.ctx, http.MethodPost, "/workspaces", request); err != nil {
			return err
		}
		state, err := furnishWorkspace(r, owner, &binding)
		if err != nil {
			return errors.Join(err, r.Do(r.ctx, http.MethodDelete, r.workspacePath(), nil))
		}
		created, err := client.Get[workspace.Workspace](r.ctx, r.Client, r.workspacePath())
		if err != nil {
			return err
		}
		defer warnAboutIdleLimit(r, created)
		defer warnAboutBinding(r, state)
		return r.show(created, func() { r.say("Created workspace %s.", created.Name); printBinding(r, state) })
	}))
	cmd.Example = "  berth workspace create research --owner alice --cpu 16 --memory 64Gi --gpus 2"
	cmd.Flags().StringVar(&owner, "owner", "", "its first owner")
	completeFlag(cmd, "owner", completeFrom("USER"))
	return binding.bindAll(cmd)
}

func warnAboutIdleLimit(r *remote, w workspace.Workspace) {
	if w.IdleWarning != "" {
		r.note("Warning: %s.", w.IdleWarning)
		r.hint("`berth cluster prometheus CLUSTER URL` names one")
	}
}

func furnishWorkspace(r *remote, owner string, binding *bindingOptions) (workspace.BindingState, error) {
	if owner != "" {
		if err := r.ifUnchanged("").Do(r.ctx, http.MethodPut, r.workspacePath("members", owner), server.Membership{Role: authz.Owner}); err != nil {
			return workspace.BindingState{}, err
		}
	}
	return binding.apply(r)
}

func updateWorkspaceCommand() *cobra.Command {
	var o workspaceOptions
	return o.bind(remoteCommand("update WORKSPACE", "Change a workspace's description, lifetimes or idle limit", func(r *remote) error {
		updated, err := untilCurrent(func() (workspace.Workspace, error) {
			stored, err := client.Get[workspace.Workspace](r.ctx, r.Client, r.workspacePath())
			if err != nil {
				return stored, err
			}
			return client.Call[workspace.Workspace](r.ctx, r.ifUnchanged(stored.ETag).Client, http.MethodPut, r.workspacePath(), o.over(r, stored.WorkspaceSettings))
		})
		if err != nil {
			return err
		}
		defer warnAboutIdleLimit(r, updated)
		return r.show(updated, func() { r.say("Updated workspace %s.", updated.Name) })
	}))
}
