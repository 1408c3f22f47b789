package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/workspace"
)

func volumeCommand() *cobra.Command {
	return nounCommand("volume", "List a workspace's PersistentVolumeClaims, and delete those that were kept", listVolumesCommand(), deleteVolumeCommand())
}

func listVolumesCommand() *cobra.Command {
	var cluster string
	var kept bool
	cmd := tenantCommand("list [INSTANCE]", "List volumes, with their size and the instance that they came from", func(r *remote) error {
		cluster, err := r.ownCluster(cluster)
		if err != nil {
			return err
		}
		path := client.Query(volumesPath(r.workspace, cluster), "instance", r.args[0], "state", wordIf(kept, instance.VolumeKept, ""))
		return showList(r, path, "NAME,SIZE,CLASS,STATE,FROM,CREATED", func(v instance.Volume) []string {
			return []string{v.Name, v.Size, cmp.Or(v.StorageClass, "-"), volumeState(r, v), volumeOrigin(v), r.ago(v.CreatedAt)}
		})
	})
	cmd.Aliases = []string{"ls"}
	cmd.Flags().BoolVar(&kept, "kept", false, "only those that nothing uses")
	clusterFlag(cmd, &cluster, "the cluster (default: the workspace's only one)")
	return cmd
}

func volumeState(r *remote, v instance.Volume) string {
	switch {
	case v.State == instance.VolumeInUse:
		return "in use by " + v.UsedBy
	case v.KeptAt != nil:
		return "kept " + r.ago(*v.KeptAt)
	}
	return v.State
}

func volumeOrigin(v instance.Volume) string {
	return cmp.Or(v.Instance, "-") + wordIf(v.Chart != "", " ("+v.Chart+")", "")
}

func deleteVolumeCommand() *cobra.Command {
	var cluster string
	cmd := tenantCommand("delete VOLUME", "Delete a kept volume, with its data", func(r *remote) error {
		cluster, err := r.ownCluster(cluster)
		if err != nil {
			return err
		}
		volumes, err := volumesOf(r, r.workspace, cluster, "")
		// The server says why any other cannot be deleted.
		if i := slices.IndexFunc(volumes, func(v instance.Volume) bool { return v.Name == r.args[0] && v.State == instance.VolumeKept }); i >= 0 {
			err = askBeforeLoss(r.cmd, fmt.Sprintf("The data in %s, from %s, is lost for good.", listVolumes(volumes[i:i+1]), cmp.Or(volumes[i].Instance, "no instance")))
		}
		if err != nil {
			return err
		}
		return r.remove(volumesPath(r.workspace, cluster)+client.Path(r.args[0]), "Deleted volume %s.", r.args[0])
	})
	clusterFlag(cmd, &cluster, "the cluster (default: the workspace's only one)")
	return cmd
}

// ownCluster is the cluster that was named, or else the only one of a tenantCommand's workspace.
func (r *remote) ownCluster(named string) (string, error) {
	stored, err := client.Get[workspace.Workspace](r.ctx, r.Client, client.Path("workspaces", r.workspace))
	if err != nil {
		return "", err
	}
	return oneCluster(named, boundClusters(stored), "workspace "+stored.Name+" is not bound to a cluster yet")
}

func volumesPath(workspace, cluster string) string {
	return client.Path("workspaces", workspace, "bindings", cluster, "volumes")
}

// volumesOf lists those of one instance, or all if name is empty, less those that are being deleted.
func volumesOf(r *remote, workspace, cluster, name string) ([]instance.Volume, error) {
	volumes, err := client.All[instance.Volume](r.ctx, r.Client, client.Query(volumesPath(workspace, cluster), "instance", name))
	return slices.DeleteFunc(volumes, func(v instance.Volume) bool { return v.State == instance.VolumeDeleting }), err
}

func listVolumes(volumes []instance.Volume) string {
	names := make([]string, len(volumes))
	for i, v := range volumes {
		names[i] = v.Name + " (" + v.Size + ")"
	}
	return strings.Join(names, ", ")
}
