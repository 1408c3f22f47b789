package cli

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
)

// remote is one run of a command that talks to a Berth server.
type remote struct {
	*client.Client
	cmd  *cobra.Command
	ctx  context.Context
	args []string
	json bool
	// workspace is set for a tenantCommand.
	workspace string
	localValues
}

// remoteCommand makes a command with -o. Its use line is the rule for its arguments:
// [WORD] is optional, and a word that remoteLists knows is completed from the server.
func remoteCommand(use, short string, run func(*remote) error) *cobra.Command {
	words := strings.Fields(use)[1:]
	cmd := &cobra.Command{Use: use, Short: short, Args: argumentsLike(words), ValidArgsFunction: completeArguments(words)}
	format := addInspectFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		r := &remote{cmd: cmd, ctx: cmd.Context(), args: append(args, make([]string, len(words))...), json: *format == "json"}
		if r.Client, r.workspace, err = connectFor(cmd); err != nil {
			return err
		}
		return run(r)
	}
	return cmd
}

// tenantCommand is a remoteCommand that acts in one workspace.
func tenantCommand(use, short string, run func(*remote) error) *cobra.Command {
	cmd := remoteCommand(use, short, run)
	cmd.Flags().StringP("workspace", "w", "", "the workspace (default: BERTH_WORKSPACE, the one in use, or your only one)")
	cmd.Annotations = map[string]string{"tenant": "true"}
	completeFlag(cmd, "workspace", completeFrom("WORKSPACE"))
	return cmd
}

func connectFor(cmd *cobra.Command) (*client.Client, string, error) {
	if cmd.Annotations["tenant"] != "" {
		return client.InWorkspace(cmd.Context(), cmd.Flag("workspace").Value.String())
	}
	profile, err := client.Current()
	if err != nil {
		return nil, "", err
	}
	c, err := profile.Client()
	return c, "", err
}

// nounCommand groups verbs. A verb that does not exist is an error, where cobra would print help and succeed.
func nounCommand(noun, short string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: noun, Short: short, Aliases: []string{strings.Replace(noun+"s", "rys", "ries", 1)}, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(verbs...)
	return cmd
}

func argumentsLike(words []string) cobra.PositionalArgs {
	required := len(words) - strings.Count(strings.Join(words, ""), "[")
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < required || len(args) > len(words) {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func (r *remote) given(flag string) bool { return r.cmd.Flags().Changed(flag) }

// remove deletes what is at path, and says so.
func (r *remote) remove(path, format string, args ...any) error {
	if err := r.Do(r.ctx, http.MethodDelete, path, nil); err != nil {
		return err
	}
	r.say(format, args...)
	return nil
}

func setIfGiven[T any](r *remote, flag string, field *T, value T) {
	if r.given(flag) {
		*field = value
	}
}
