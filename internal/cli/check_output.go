package cli

import (
	"errors"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// checkFormat is the value of -o. It takes Helm's "table" for text.
type checkFormat string

func (f *checkFormat) String() string { return string(*f) }
func (f *checkFormat) Type() string   { return "format" }

func (f *checkFormat) Set(name string) error {
	if !slices.Contains([]string{"text", "table", "json", "yaml", "sarif"}, name) {
		return errors.New("write text, json, yaml or sarif")
	}
	*f = checkFormat(name)
	return nil
}

// checkAnswer is a report, and what it takes to show it in the user's files.
type checkAnswer struct {
	report    *report.Report
	release   string
	sources   map[string][]byte
	files     map[string]string
	chartDir  string
	manifests []string
	// fallbacks are for what lies in no file of the user's.
	fallbacks []report.Place
}

func (a *checkAnswer) write(w io.Writer, format checkFormat, colorMode string) error {
	switch format {
	case "json":
		return report.WriteJSON(w, a.report)
	case "yaml":
		text, err := yaml.Marshal(a.report)
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	case "sarif":
		options := report.SARIFOptions{ChartDir: a.chartDir, Files: a.files, Manifests: a.manifests, Fallbacks: a.fallbacks, InRepository: inRepository(), Explain: wording.Explain}
		if build, ok := debug.ReadBuildInfo(); ok {
			options.Version = build.Main.Version
		}
		return report.WriteSARIF(w, a.report, options)
	}
	// The text renderer takes its colours from the environment.
	if variable, forced := map[string]string{"never": "NO_COLOR", "always": "CLICOLOR_FORCE"}[colorMode]; forced {
		if err := os.Setenv(variable, "1"); err != nil {
			return err
		}
	}
	return report.WriteText(w, a.report, report.TextOptions{Release: a.release, Sources: a.sources, WordWait: wordWait})
}
