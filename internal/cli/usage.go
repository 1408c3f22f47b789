package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/usage"
)

func usageCommand() *cobra.Command {
	var period usage.Period
	var asCSV bool
	cmd := remoteCommand("usage [WORKSPACE]", "Show CPU-hours and GPU-hours by workspace, or for one workspace by day", func(r *remote) error {
		figures, err := client.All[usage.DailyUse](r.ctx, r.Client, client.Query("/usage", "from", period.From, "to", period.To, "workspace", r.args[0]))
		switch {
		case err != nil:
			return err
		case asCSV:
			return usage.WriteCSV(r.cmd.OutOrStdout(), figures)
		case r.args[0] == "" && !r.json:
			figures = totalUse(figures)
		}
		return showRows(r, figures, wordIf(r.args[0] == "", "WORKSPACE", "DAY")+",CPU-HOURS,GPU-HOURS", func(u usage.DailyUse) []string {
			return []string{wordIf(r.args[0] == "", u.Workspace, u.Day), fmt.Sprintf("%.2f", u.CPUHours), fmt.Sprintf("%.2f", u.GPUHours)}
		})
	})
	cmd.Flags().StringVar(&period.From, "from", "", "the first day, as 2006-01-02 (default: 30 days ago)")
	cmd.Flags().StringVar(&period.To, "to", "", "the last day (default: today)")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "write a row for each day and workspace, for a spreadsheet")
	cmd.MarkFlagsMutuallyExclusive("csv", "output")
	return cmd
}

func totalUse(figures []usage.DailyUse) (totals []usage.DailyUse) {
	sums := map[string]usage.DailyUse{}
	for _, u := range figures {
		sum := sums[u.Workspace]
		sums[u.Workspace] = usage.DailyUse{Workspace: u.Workspace, CPUHours: sum.CPUHours + u.CPUHours, GPUHours: sum.GPUHours + u.GPUHours}
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		totals = append(totals, sums[name])
	}
	return totals
}
