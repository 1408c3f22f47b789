package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// build is what Go records in every program, so no way of building can make it lie.
type build struct {
	Version    string `json:"version"`
	Kubernetes string `json:"kubernetes"`
	Helm       string `json:"helm"`
	Go         string `json:"go"`
	Platform   string `json:"platform"`
}

func versionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "version",
		Short: "Print Berth's version, and those of the Kubernetes and Helm in it",
		Args:  cobra.NoArgs,
	}
	format := addInspectFormat(command)
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		b, err := thisBuild()
		if err != nil {
			return err
		}
		return format.write(cmd.OutOrStdout(), b, func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "berth %s (Kubernetes %s, Helm %s, %s, %s)\n", b.Version, b.Kubernetes, b.Helm, b.Go, b.Platform)
			return err
		})
	}
	return command
}

func thisBuild() (build, error) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return build{}, errors.New("this program was built without a record of its version")
	}
	modules := map[string]string{}
	for _, module := range info.Deps {
		modules[module.Path] = module.Version
	}
	return build{
		Version: info.Main.Version, Kubernetes: modules["k8s.io/kubernetes"], Helm: modules["helm.sh/helm/v4"],
		Go: info.GoVersion, Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}, nil
}
