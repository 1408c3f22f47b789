package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/report"
)

// shownWarnings bounds the events in a terminal. The JSON has them all.
const shownWarnings = 8

func diagnoseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diagnose RELEASE",
		Short: "Say what is wrong with a running release",
		Long: `Show a release's workloads, pods, services, claims and events, and what is wrong with them.
It works on any Helm release, and changes nothing. The exit status is 1 if it finds an error.`,
		Example: "  berth diagnose chat -w demo\n  berth diagnose ingress -n ingress-nginx",
		Args:    cobra.ExactArgs(1),
	}
	from, format := addVantage(command), addInspectFormat(command)
	command.RunE = func(cmd *cobra.Command, args []string) error {
		d, err := from.diagnostics(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if err := format.write(cmd.OutOrStdout(), d, func(w io.Writer) error { return writeDiagnostics(w, args[0], d) }); err != nil {
			return err
		}
		if d.Report.Verdict == report.Fails {
			return errFailed
		}
		return nil
	}
	return command
}

func (v *vantage) diagnostics(ctx context.Context, name string) (*diagnose.Diagnostics, error) {
	if v.server != nil {
		return client.Get[*diagnose.Diagnostics](ctx, v.server, v.path("instances", name, "diagnostics"))
	}
	release, err := v.release(name)
	if err != nil {
		return nil, err
	}
	d, err := release.Diagnose(ctx)
	if err == nil {
		release.Cite(ctx, d.Report.Findings, nil)
	}
	return d, err
}

// writeDiagnostics puts the findings last, where a terminal leaves them in view.
func writeDiagnostics(w io.Writer, name string, d *diagnose.Diagnostics) error {
	if d.Revision == 0 {
		_, err := fmt.Fprintf(w, "%s is not running: %s.\n", name, report.Plain(d.Summary))
		return err
	}
	_, err := fmt.Fprintf(w, "%s, revision %d: %s\n\n", name, d.Revision, report.Plain(d.Status))
	warnings := slices.DeleteFunc(slices.Clone(d.Events), func(e diagnose.ClusterEvent) bool {
		// A release that runs has got over whatever it was warned of.
		return e.Type != corev1.EventTypeWarning || d.Report.Verdict == report.Runs && len(d.Report.Findings) == 0
	})
	return errors.Join(err,
		writeSection(w, "WORKLOAD\tREADY\tUP TO DATE", rowsFrom(d.Workloads, func(s diagnose.WorkloadState) []string {
			return []string{s.Object.String(), fmt.Sprintf("%d/%d", s.Ready, s.Wanted), fmt.Sprint(s.Updated)}
		})),
		writeSection(w, "POD\tSTATUS\tREADY\tRESTARTS\tNODE\tAGE", rowsFrom(d.Pods, func(s diagnose.PodState) []string {
			return []string{s.Name, s.Status, map[bool]string{true: "yes", false: "no"}[s.Ready], fmt.Sprint(s.Restarts), s.Node, age(s.CreatedAt, time.Now())}
		})),
		writeSection(w, "SERVICE\tTYPE\tPORTS\tENDPOINTS", rowsFrom(d.Services, func(s diagnose.ServiceState) []string {
			return []string{s.Name, s.Type, strings.Join(s.Ports, ", "), fmt.Sprint(s.Endpoints)}
		})),
		writeSection(w, "CLAIM\tSTATUS\tSIZE\tCLASS", rowsFrom(d.Claims, func(s diagnose.ClaimState) []string {
			return []string{s.Name, s.Status, s.Size, s.StorageClass}
		})),
		writeSection(w, "WARNING\tAGO\tOBJECT\tMESSAGE", rowsFrom(warnings[:min(len(warnings), shownWarnings)], func(e diagnose.ClusterEvent) []string {
			return []string{e.Reason, age(e.Time, time.Now()), e.Object.String(), fmt.Sprintf("%.160s", e.Message)}
		})),
		report.WriteText(w, &d.Report, report.TextOptions{Release: name, Running: true}))
}

func rowsFrom[T any](items []T, row func(T) []string) [][]string {
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}
