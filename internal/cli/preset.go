package cli

import (
	"errors"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/admit"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/report"
)

func presetCommand() *cobra.Command {
	return nounCommand("preset", "Keep named values for a chart, such as small and large",
		remoteCommand("list CHART", "List a chart's presets", func(r *remote) error {
			return showList(r, client.Query("/presets", "chart", r.args[0]), "NAME,DEFAULT IN,DESCRIPTION", func(p catalog.Preset) []string {
				return []string{p.Name, strings.Join(p.DefaultIn, ","), p.Description}
			})
		}),
		remoteCommand("get CHART NAME", "Print a preset's values", showPreset),
		savePresetCommand("add CHART NAME", "Create a preset, unless one has the name", false),
		savePresetCommand("set CHART NAME", "Create a preset, or change what is given of it; no running instance changes", true),
		mayBeInUse(remoteCommand("delete CHART NAME", "Delete a preset; no running instance changes", func(r *remote) error {
			return removeInUse(r, presetPath(r), "preset "+r.args[1], "Deleted")
		})))
}

func presetPath(r *remote) string {
	return client.Query(client.Path("presets", r.args[1]), "chart", r.args[0])
}

func showPreset(r *remote) error {
	preset, err := client.Get[catalog.Preset](r.ctx, r.Client, presetPath(r))
	if err != nil {
		return err
	}
	return r.show(preset, func() { r.say("%s", strings.TrimSuffix(preset.ValuesYAML, "\n")) })
}

func savePresetCommand(use, short string, mayReplace bool) *cobra.Command {
	var given catalog.PresetContent
	var file, version string
	cmd := remoteCommand(use, short, func(r *remote) error {
		preset, err := lookUp[catalog.Preset](r, presetPath(r))
		switch {
		case err != nil:
		case preset.ETag != "" && !mayReplace:
			err = existsAlready("preset "+preset.Name, "berth preset set")
		case file != "":
			preset.ValuesYAML, err = readText(r.cmd, file)
		case preset.ETag == "":
			err = errors.New("a new preset needs its values: give --values")
		}
		if err != nil {
			return err
		}
		setIfGiven(r, "description", &preset.Description, given.Description)
		setIfGiven(r, "default-in", &preset.DefaultIn, given.DefaultIn)
		return savePreset(r, preset, version)
	})
	cmd.Flags().StringVarP(&file, "values", "f", "", "the values, from a YAML file or - for standard input")
	cmd.Flags().StringVar(&version, "version", "", "the version of the chart to check the values against (default: the newest)")
	cmd.Flags().StringVar(&given.Description, "description", "", "what it is for")
	cmd.Flags().StringSliceVar(&given.DefaultIn, "default-in", nil, "the workspaces that get it when a deployment names no preset")
	completeFlag(cmd, "default-in", completeFrom("WORKSPACE"))
	return cmd
}

func savePreset(r *remote, preset catalog.Preset, version string) error {
	path := client.Query(presetPath(r), "version", version)
	saved, err := client.Call[admit.SavedPreset](r.ctx, r.ifUnchanged(preset.ETag).Client, http.MethodPut, path, preset.PresetContent)
	if refusal := refusalOf(err); refusal != nil {
		saved.Findings, err = refusal.Findings, errors.New("the preset was not saved")
	}
	if err := report.WriteFindings(r.cmd.ErrOrStderr(), saved.Findings); err != nil {
		return err
	}
	if err != nil {
		return err
	}
	if saved.Unchecked != "" {
		r.note("warning: the preset was not checked: %s", saved.Unchecked)
	}
	return r.show(saved, func() {
		r.say("Saved preset %s%s", saved.Name, wordIf(preset.ETag == "", ".", ", in place of the earlier one."))
	})
}
