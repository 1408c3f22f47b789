package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/capacity"
	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/wording"
	"github.com/berth-sh/berth/internal/workspace"
)

func capacityCommand() *cobra.Command {
	var cluster string
	command := &cobra.Command{
		Use:   "capacity",
		Short: "Show who holds the nodes and GPUs, and the largest pod that still fits",
		Long: `Show, for each node, shared GPU and device, what is held by your workspace or namespace, by other
workspaces and by pods that Berth does not manage. It counts requests, not real use.
A server also draws the accelerators that are guaranteed, borrowed, idle and waited for.`,
		Args: cobra.NoArgs,
	}
	from, format := addVantage(command), addInspectFormat(command)
	command.Flags().StringVar(&cluster, "cluster", "", "the server's cluster, if the workspace is bound to several")
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := from.capacity(cmd.Context(), cluster)
		if err != nil {
			return err
		}
		return format.write(cmd.OutOrStdout(), c, func(w io.Writer) error { return writeCapacity(w, c) })
	}
	return command
}

func (v *vantage) capacity(ctx context.Context, cluster string) (*capacity.Capacity, error) {
	switch {
	case v.server == nil && cluster != "":
		return nil, errors.New("--cluster names a cluster of a Berth server; with a kubeconfig, use --kube-context")
	case v.server == nil:
		return v.liveCapacity(ctx)
	case cluster == "":
		clusters, err := v.server.Names(ctx, v.path("bindings"), "cluster")
		if err != nil {
			return nil, err
		}
		if cluster, err = oneCluster("", clusters, "workspace "+v.workspace+" is bound to no cluster"); err != nil {
			return nil, err
		}
	}
	return client.Get[*capacity.Capacity](ctx, v.server, v.path("bindings", cluster, "capacity"))
}

func (v *vantage) liveCapacity(ctx context.Context) (*capacity.Capacity, error) {
	config, err := v.config()
	if err != nil {
		return nil, err
	}
	live, err := snapshot.Connect(config)
	if err != nil {
		return nil, err
	}
	state, err := live.Read(ctx, v.settings.Namespace())
	if err != nil {
		return nil, err
	}
	if !state.KnowsNodes() {
		return nil, errors.New("this kubeconfig may not list the nodes and all pods; a Berth server can, with --workspace")
	}
	// Whoever may list every pod knows the names already.
	from := capacity.Viewpoint{Namespace: v.settings.Namespace(), Workspaces: map[string]string{}, Names: true}
	for _, namespace := range state.List(snapshot.Namespace, "") {
		from.Workspaces[namespace.GetName()] = namespace.GetLabels()[workspace.Label]
	}
	if state, err = live.WithDevices(ctx, state); err != nil {
		return nil, err
	}
	return capacity.Of(state, from), nil
}

func writeCapacity(w io.Writer, c *capacity.Capacity) error {
	var uses, devices, holders [][]string
	for _, node := range c.Nodes {
		uses, devices = append(uses, nodeRows(node)...), append(devices, deviceRows(node)...)
		for _, holder := range node.Holders {
			holders = append(holders, []string{node.Name, holder.Namespace, holder.Workspace, capacityAmounts(holder.Held)})
		}
	}
	notes := slices.Clone(c.Notes)
	for _, thing := range c.Unchecked {
		notes = append(notes, "Not known: "+thing.What+": "+thing.Why)
	}
	return errors.Join(
		writeSharing(w, c.Sharing),
		writeSection(w, "NODE\tRESOURCE\tTOTAL\tYOURS\tOTHER WORKSPACES\tNOT BERTH'S\tFREE", uses),
		writeSection(w, "NODE\tDEVICE\tCLASS\tMODEL\tMEMORY\tSTATE", devices),
		writeSection(w, "NODE\tNAMESPACE\tWORKSPACE\tHOLDS", holders),
		writeSection(w, "LARGEST POD BY\tNODE\tFITS", rowsFrom(c.Largest, func(pod capacity.LargestPod) []string {
			return []string{string(pod.By), strings.Join(append([]string{pod.Node}, pod.Taints...), ", taint "), capacityAmounts(pod.Resources)}
		})),
		writeSection(w, "NOTE", rowsFrom(notes, func(note string) []string { return []string{note} })))
}

func nodeRows(node capacity.NodeCapacity) [][]string {
	var rows [][]string
	add := func(label string, use capacity.ResourceUse) {
		row := []string{"", label}
		for _, amount := range []float64{use.Total, use.Own, use.Workspaces, use.Unmanaged, use.Free} {
			row = append(row, capacityAmount(use.Resource, amount))
		}
		rows = append(rows, row)
	}
	for _, use := range node.Resources {
		add(string(use.Resource), use)
	}
	for _, card := range node.Cards {
		name := fmt.Sprintf("GPU %d%s", card.Index, map[bool]string{false: " (unhealthy)"}[card.Healthy])
		add(name+" memory", card.Memory)
		add(name+" cores, %", card.Cores)
	}
	if rows[0][0] = node.Name; node.Closed != "" {
		rows[0][0] += " (" + node.Closed + ")"
	}
	return rows
}

func deviceRows(node capacity.NodeCapacity) [][]string {
	states := map[string]string{"": "free", capacity.Own: "yours", capacity.Workspaces: "another workspace's", capacity.Unmanaged: "not Berth's"}
	return rowsFrom(node.Devices, func(d capacity.DeviceCapacity) []string {
		var memory string
		if d.Memory > 0 {
			memory = capacityAmount(corev1.ResourceMemory, d.Memory)
		}
		return []string{node.Name, d.Name, strings.Join(d.Classes, ", "), d.Model, memory, strings.Join(append([]string{states[d.HeldBy]}, d.Taints...), ", taint ")}
	})
}

func capacityAmounts(amounts map[corev1.ResourceName]float64) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		words = append(words, fmt.Sprintf("%s %s", name, capacityAmount(name, amounts[name])))
	}
	return strings.Join(words, ", ")
}

// capacityAmount rounds bytes down to a few digits, so that what is shown as free does fit.
func capacityAmount(name corev1.ResourceName, amount float64) string {
	if !wording.InBytes(name) {
		return wording.Quantity(name, *resource.NewMilliQuantity(int64(math.Round(amount*1000)), resource.DecimalSI))
	}
	step := int64(1 << 20)
	if amount >= 16<<30 {
		step = 1 << 30
	}
	return wording.Quantity(name, *resource.NewQuantity(int64(amount)/step*step, resource.BinarySI))
}
