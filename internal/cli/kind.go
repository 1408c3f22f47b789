package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/descriptions"
	"github.com/berth-sh/berth/internal/textfile"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/described"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

func kindCommand() *cobra.Command {
	return nounCommand("kind", "Describe the kinds of workload that Berth has no model of",
		remoteCommand("list", "List the kinds that are known by a description", func(r *remote) error {
			return showList(r, "/kinds", "NAME,KIND,VERSIONS,FROM,VERIFIED", func(d descriptions.Description) []string {
				return []string{d.Name, d.Kind, strings.Join(d.Versions, ","), wordIf(d.Shipped, "Berth", "an admin"), wordIf(d.Verified, "yes", "no")}
			})
		}),
		remoteCommand("get KIND", "Print a description", func(r *remote) error {
			d, err := client.Get[descriptions.Description](r.ctx, r.Client, client.Path("kinds", r.args[0]))
			if err != nil {
				return err
			}
			return r.show(d, func() { r.say("%s", strings.TrimSuffix(d.YAML, "\n")) })
		}),
		remoteCommand("set FILE", "Store the descriptions in a file, or - for standard input; this grants the kinds to no workspace", setKinds),
		remoteCommand("delete KIND", "Delete a stored description; instances of the kind run on", func(r *remote) error {
			return r.remove(client.Path("kinds", r.args[0]), "Deleted the description of %s.", r.args[0])
		}))
}

func setKinds(r *remote) error {
	all, err := readDescriptions(r.cmd.InOrStdin(), r.args[0])
	if err != nil {
		return err
	}
	var saved []descriptions.Description
	for _, d := range all {
		stored, err := client.Call[descriptions.Description](r.ctx, r.Client, http.MethodPut, client.Path("kinds", d.Name()), descriptions.DescriptionContent{YAML: d.Text})
		if err != nil {
			return fmt.Errorf("%s, after %d of %d were saved: %w", d.Name(), len(saved), len(all), err)
		}
		saved = append(saved, stored)
	}
	return r.show(saved, func() {
		for _, d := range saved {
			r.say("Saved the description of %s.", d.Name)
		}
	})
}

// kindFiles is the flag --kinds.
type kindFiles []string

func (f *kindFiles) bind(flags *pflag.FlagSet) {
	flags.StringArrayVar((*[]string)(f), "kinds", nil, "read descriptions of kinds of workload from this file (repeatable)")
}

// registry lets a later file replace a description of an earlier one.
func (f kindFiles) registry(stdin io.Reader) (workload.Registry, error) {
	var all []*described.Description
	for _, name := range f {
		read, err := readDescriptions(stdin, name)
		if err != nil {
			return nil, err
		}
		all = slices.Concat(all, read)
	}
	return kinds.With(all...), nil
}

func readDescriptions(from io.Reader, name string) (all []*described.Description, _ error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		from = file
	}
	data, err := io.ReadAll(io.LimitReader(textfile.NewReader(from), described.MaxFileSize+1))
	if err == nil {
		all, err = kinds.Parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return all, nil
}

// serversKinds is the registry that a server works with.
func serversKinds(ctx context.Context, server *client.Client) (workload.Registry, error) {
	all, err := client.All[descriptions.Description](ctx, server, "/kinds")
	if err != nil {
		return nil, err
	}
	var texts []string
	for _, d := range all {
		texts = append(texts, d.YAML)
	}
	return kinds.FromDescriptions(texts)
}
