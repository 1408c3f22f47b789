package cli

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/diagnose"
)

func logsCommand() *cobra.Command {
	var options diagnose.LogOptions
	command := &cobra.Command{
		Use:     "logs RELEASE",
		Short:   "Print or follow the logs of a release's pods",
		Long:    "Print the log of each pod's main container, or of the init container that holds the pod up.",
		Example: "  berth logs chat -f\n  berth logs chat --container vllm --previous",
		Args:    cobra.ExactArgs(1),
	}
	from, flags := addVantage(command), command.Flags()
	flags.BoolVarP(&options.Follow, "follow", "f", false, "keep printing until the containers end")
	flags.StringVarP(&options.Container, "container", "c", "", "this container of each pod that has it")
	flags.BoolVarP(&options.Previous, "previous", "p", false, "the run before the last restart")
	flags.StringVar(&options.Pod, "pod", "", "only this pod")
	flags.Int64Var(&options.Tail, "tail", 0, "only so many last lines of each log")
	flags.BoolVar(&options.Timestamps, "timestamps", false, "begin each line with its time")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		options.Tail = max(options.Tail, 0) // To kubectl, -1 means all.
		if err := from.copyLogs(cmd.Context(), cmd.OutOrStdout(), args[0], options); cmd.Context().Err() == nil {
			return err
		}
		return nil // Ctrl-C is how following ends.
	}
	return command
}

func (v *vantage) copyLogs(ctx context.Context, w io.Writer, name string, options diagnose.LogOptions) error {
	if v.server != nil {
		return v.copyServerLogs(ctx, w, name, options)
	}
	release, err := v.release(name)
	if err != nil {
		return err
	}
	logs, err := release.Logs(ctx, options)
	if err != nil {
		return err
	}
	return errors.Join(logs.Copy(w), logs.Close())
}

func (v *vantage) copyServerLogs(ctx context.Context, w io.Writer, name string, options diagnose.LogOptions) error {
	body, err := v.server.Open(ctx, http.MethodGet, client.Query(v.path("instances", name, "logs"),
		"pod", options.Pod,
		"container", options.Container,
		"previous", strconv.FormatBool(options.Previous),
		"follow", strconv.FormatBool(options.Follow),
		"timestamps", strconv.FormatBool(options.Timestamps),
		"tail", strconv.FormatInt(options.Tail, 10)), nil)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, body)
	return errors.Join(err, body.Close())
}
