package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/usage"
)

type usageOptions struct {
	usage.Period
	asCSV bool
}

func usageCommand() *cobra.Command {
	var o usageOptions
	cmd := remoteCommand("usage [WORKSPACE]", "Show CPU-hours, GPU-hours and cost by workspace, or for one workspace by day", o.run)
	cmd.Example = "  berth usage --by instance\n  berth usage research --by deployer --from 2030-01-01 --to 2030-01-31 --total --csv"
	cmd.Flags().StringVar(&o.From, "from", "", "the first day, as 2006-01-02 (default: 30 days ago)")
	cmd.Flags().StringVar(&o.To, "to", "", "the last day (default: today)")
	cmd.Flags().StringVar((*string)(&o.By), "by", "", "workspace, instance, deployer or accelerator; the table then sums up the period")
	cmd.Flags().BoolVar(&o.Total, "total", false, "sum up the period in CSV and JSON too")
	cmd.Flags().BoolVar(&o.asCSV, "csv", false, "write a row for each day and workspace, for a spreadsheet")
	completeWords(cmd, "by", "workspace", "instance", "deployer", "accelerator")
	cmd.MarkFlagsMutuallyExclusive("csv", "output")
	return cmd
}

func (o *usageOptions) run(r *remote) error {
	period := o.Period
	if period.Workspace = r.args[0]; !o.asCSV && !r.json {
		period.Total, period.By = period.Total || period.By != "" || period.Workspace == "", cmp.Or(period.By, usage.ByWorkspace)
	}
	figures, err := client.All[usage.DailyUse](r.ctx, r.Client, client.Query("/usage",
		"from", period.From, "to", period.To, "workspace", period.Workspace, "by", string(period.By), "total", wordIf(period.Total, "true", "")))
	switch {
	case err != nil:
		return err
	case o.asCSV:
		return usage.WriteCSV(r.cmd.OutOrStdout(), period, figures)
	}
	return r.show(figures, func() { r.table(usageRows(period, figures)) })
}

// usageRows shows cost only once something has a price.
func usageRows(period usage.Period, figures []usage.DailyUse) [][]string {
	divided, priced := period.By != usage.ByWorkspace, slices.ContainsFunc(figures, func(u usage.DailyUse) bool { return u.Cost != nil })
	cells := func(first, part, cpu, gpu, cost, unpriced string) []string {
		row := []string{first, cpu, gpu}
		if divided {
			row = slices.Insert(row, 1, part)
		}
		if priced {
			row = append(row, cost, unpriced)
		}
		return row
	}
	rows := [][]string{cells(wordIf(period.Total, "WORKSPACE", "DAY"), strings.ToUpper(string(period.By)), "CPU-HOURS", "GPU-HOURS", "COST", "UNPRICED")}
	for _, u := range figures {
		cost := "-"
		if u.Cost != nil {
			cost = report.Money(*u.Cost, u.Currency)
		}
		part := cmp.Or(u.Part(), wordIf(period.By == usage.ByAccelerator, "(CPU and memory)", "(no instance)"))
		rows = append(rows, cells(wordIf(period.Total, u.Workspace, u.Day), part, fmt.Sprintf("%.2f", u.CPUHours), fmt.Sprintf("%.2f", u.GPUHours), cost, strings.Join(u.Unpriced, ", ")))
	}
	return rows
}
