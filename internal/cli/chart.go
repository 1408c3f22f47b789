package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/client"
)

func chartCommand() *cobra.Command {
	return nounCommand("chart", "Browse the charts that can be deployed",
		listChartsCommand(),
		remoteCommand("versions CHART", "List a chart's versions, newest first", func(r *remote) error {
			return showList(r, client.Query("/charts/versions", "chart", r.args[0]), "VERSION,APP VERSION,CREATED", func(v catalog.Version) []string {
				return []string{v.Version, v.AppVersion, r.ago(v.Created)}
			})
		}),
		chartPartCommand("show", "Show a chart's version, digest and description", func(c catalog.ChartDetails) string {
			return fmt.Sprintf("%s %s%s\n%s\n%s", c.Chart, c.Version, wordIf(c.Deprecated, " (deprecated)", ""), c.Digest, c.Description)
		}),
		chartPartCommand("readme", "Print a chart's README", func(c catalog.ChartDetails) string { return c.Readme }),
		chartPartCommand("values", "Print a chart's default values", func(c catalog.ChartDetails) string { return c.ValuesYAML }),
		chartPartCommand("schema", "Print the schema of a chart's values", func(c catalog.ChartDetails) string { return c.SchemaJSON }))
}

func listChartsCommand() *cobra.Command {
	var registry string
	cmd := remoteCommand("list [WORD]...", "List charts, or those whose name or description holds every word", func(r *remote) error {
		charts, err := searchCharts(r, client.Query("/charts", "registry", registry, "search", strings.TrimSpace(strings.Join(r.args, " ")), "limit", "500"))
		if err != nil {
			return err
		}
		return showRows(r, charts, "CHART,VERSION,APP VERSION,DESCRIPTION", func(c catalog.Chart) []string {
			return []string{c.Chart, c.Version, c.AppVersion, fmt.Sprintf("%s%.80s", wordIf(c.Deprecated, "(deprecated) ", ""), c.Description)}
		})
	})
	cmd.Aliases, cmd.Args = []string{"search"}, cobra.ArbitraryArgs
	cmd.Flags().StringVar(&registry, "registry", "", "only this registry's")
	completeFlag(cmd, "registry", completeFrom("REGISTRY"))
	return cmd
}

func searchCharts(r *remote, path string) ([]catalog.Chart, error) {
	charts := []catalog.Chart{}
	for after := ""; ; {
		page, err := client.Get[catalog.ChartList](r.ctx, r.Client, client.Query(path, "after", after))
		charts, after = append(charts, page.Items...), page.Next
		if err != nil || after == "" {
			for _, registry := range page.Unreachable {
				r.note("warning: %s", registry.Problem)
			}
			return charts, err
		}
	}
}

func chartPartCommand(part, short string, text func(catalog.ChartDetails) string) *cobra.Command {
	var version string
	cmd := remoteCommand(part+" CHART", short, func(r *remote) error {
		details, err := client.Get[catalog.ChartDetails](r.ctx, r.Client, client.Query("/charts/details", "chart", r.args[0], "version", version))
		if err != nil {
			return err
		}
		return r.show(details, func() {
			if content := strings.ReplaceAll(text(details), "\r\n", "\n"); content != "" {
				r.say("%s", strings.TrimSuffix(content, "\n"))
			} else {
				r.note("%s %s has no %s.", details.Chart, details.Version, part)
			}
		})
	})
	cmd.Flags().StringVar(&version, "version", "", "a version or a range (default: the newest)")
	return cmd
}
