package cli

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/client"
)

func presetCommand() *cobra.Command {
	return nounCommand("preset", "Keep named values for a chart, such as small and large",
		remoteCommand("list CHART", "List a chart's presets", func(r *remote) error {
			return showList(r, client.Query("/presets", "chart", r.args[0]), "NAME,DEFAULT IN,DESCRIPTION", func(p catalog.Preset) []string {
				return []string{p.Name, strings.Join(p.DefaultIn, ","), p.Description}
			})
		}),
		remoteCommand("get CHART NAME", "Print a preset's values", showPreset),
		setPresetCommand(),
		remoteCommand("delete CHART NAME", "Delete a preset; no running instance changes", func(r *remote) error {
			return r.remove(presetPath(r), "Deleted preset %s.", r.args[1])
		}))
}

func presetPath(r *remote) string {
	return client.Query(client.Path("presets", r.args[1]), "chart", r.args[0])
}

func findPreset(r *remote) (preset catalog.Preset, found bool, err error) {
	presets, err := client.All[catalog.Preset](r.ctx, r.Client, client.Query("/presets", "chart", r.args[0]))
	if i := slices.IndexFunc(presets, func(p catalog.Preset) bool { return p.Name == r.args[1] }); i >= 0 {
		return presets[i], true, err
	}
	return preset, false, err
}

func showPreset(r *remote) error {
	preset, found, err := findPreset(r)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("%s has no preset %q", r.args[0], r.args[1])
	}
	return r.show(preset, func() { r.say("%s", strings.TrimSuffix(preset.ValuesYAML, "\n")) })
}

func setPresetCommand() *cobra.Command {
	var given catalog.PresetContent
	var file string
	cmd := remoteCommand("set CHART NAME", "Create a preset, or change what is given of it; no running instance changes", func(r *remote) error {
		preset, found, err := findPreset(r)
		if err == nil && file != "" {
			preset.ValuesYAML, err = readText(r.cmd, file)
		} else if err == nil && !found {
			err = errors.New("a new preset needs its values: give --values")
		}
		if err != nil {
			return err
		}
		setIfGiven(r, "description", &preset.Description, given.Description)
		setIfGiven(r, "default-in", &preset.DefaultIn, given.DefaultIn)
		return showChange(r, http.MethodPut, presetPath(r), preset.PresetContent, func(p catalog.Preset) string { return "Saved preset " + p.Name + "." })
	})
	cmd.Flags().StringVarP(&file, "values", "f", "", "the values, from a YAML file or - for standard input")
	cmd.Flags().StringVar(&given.Description, "description", "", "what it is for")
	cmd.Flags().StringSliceVar(&given.DefaultIn, "default-in", nil, "the workspaces that get it when a deployment names no preset")
	completeFlag(cmd, "default-in", completeFrom("WORKSPACE"))
	return cmd
}
