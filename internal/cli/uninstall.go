package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/instance"
)

type uninstallOptions struct {
	operationOptions
	instance.UninstallOptions
}

func uninstallCommand() *cobra.Command {
	var o uninstallOptions
	cmd := o.bindWait(tenantCommand("uninstall INSTANCE", "Uninstall an instance, and keep its volumes", o.run))
	cmd.Long = cmd.Short + ".\n\nIts other objects, its values and its history are deleted. An instance of the same name finds the volumes again."
	cmd.Flags().BoolVar(&o.NoHooks, "no-hooks", false, "skip the chart's delete hooks, as when one keeps failing")
	cmd.Flags().BoolVar(&o.DeleteVolumes, "delete-volumes", false, "also delete its PersistentVolumeClaims, with their data")
	return cmd
}

func (o *uninstallOptions) run(r *remote) error {
	current, err := client.Get[instance.Instance](r.ctx, r.Client, r.instancePath())
	if err == nil && o.DeleteVolumes && atTerminal(r.cmd) {
		err = askAboutVolumes(r, current)
	}
	if err != nil {
		return err
	}
	path := client.Query(r.instancePath(), "noHooks", wordIf(o.NoHooks, "true", ""), "deleteVolumes", wordIf(o.DeleteVolumes, "true", ""))
	if err := o.start(r, http.MethodDelete, path, nil); err != nil || o.DeleteVolumes && !o.wait {
		return err
	}
	tellOfKeptVolumes(r, current)
	return nil
}

func askAboutVolumes(r *remote, current instance.Instance) error {
	volumes, err := volumesOf(r, current.Workspace, current.Cluster, current.Name)
	if err != nil || len(volumes) == 0 {
		return err
	}
	return askBeforeLoss(r.cmd, "The data in "+listVolumes(volumes)+" is lost for good.")
}

// tellOfKeptVolumes cannot fail the command, since the uninstall has been accepted.
func tellOfKeptVolumes(r *remote, gone instance.Instance) {
	tell := r.say
	if r.json {
		tell = r.note
	}
	volumes, err := volumesOf(r, gone.Workspace, gone.Cluster, gone.Name)
	if err != nil {
		r.note("warning: its volumes could not be listed: %v", err)
	} else if len(volumes) > 0 {
		tell("These volumes are kept, and count against the quota: %s.\nAn instance named %s finds them again. `berth volume delete NAME` deletes one, with its data.",
			listVolumes(volumes), gone.Name)
	}
}
