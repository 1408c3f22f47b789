package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
)

// maxOutage is how long waiting outlasts a server that restarts.
const maxOutage = time.Minute

// operationOptions are the flags of a command that starts an operation.
type operationOptions struct {
	wait, override bool
	timeout        span
	accept         acceptedCodes
	whenFree       bool
	waitAtMost     span
	// shown says that the report has been printed before the request was sent.
	shown bool
}

func (o *operationOptions) bindWait(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&o.wait, "wait", true, "wait for the result; --wait=false returns once the operation is accepted")
	return cmd
}

func (o *operationOptions) bindChecked(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&o.override, "override", false, "go ahead although the check fails (owners only; audited)")
	cmd.Flags().Var(&o.accept, "accept", "go ahead although a finding with this code says that data is lost (repeatable)")
	cmd.Flags().Var(&o.timeout, "timeout", "how long the workloads may take to become ready (default: 30m)")
	return o.bindWait(cmd)
}

func (o *operationOptions) options(r *remote) instance.Options {
	return instance.Options{Accept: slices.Clone(o.accept), Override: o.override, Timeout: wordIf(r.given("timeout"), o.timeout.Duration.String(), "")}
}

// instancePath is a path below the instance that the command's first argument names.
func (r *remote) instancePath(below ...string) string {
	return client.Path("workspaces", r.workspace, "instances", r.args[0]) + client.Path(below...)
}

func (o *operationOptions) start(r *remote, method, path string, body any) error {
	accepted, err := client.Call[instance.Instance](r.ctx, r.Client, method, path, body)
	return o.follow(r, accepted, err)
}

// startChecked is start for a POST that the check may refuse. The options are part of the body.
func (o *operationOptions) startChecked(r *remote, path string, body any, options *instance.Options) error {
	accepted, err := o.submit(r, options, func() (instance.Instance, error) {
		return client.Call[instance.Instance](r.ctx, r.Client, http.MethodPost, path, body)
	})
	return o.follow(r, accepted, err)
}

// follow takes the answer to a request for an operation to its end: the check, the progress, the result.
func (o *operationOptions) follow(r *remote, current instance.Instance, err error) error {
	if refusal := refusalOf(err); refusal != nil {
		return o.refuse(r, refusal)
	}
	if err != nil {
		return err
	}
	if kind := current.Operation.Kind; current.Report != nil && !r.json && !o.shown && kind != instance.Uninstall && kind != instance.Stop {
		if err := writeAccepted(r, current); err != nil {
			return err
		}
	}
	if o.wait {
		if current.Operation.State == instance.Waiting && !r.json {
			printWait(r, current)
		}
		if current, err = awaitOperation(r, current); err != nil {
			return err
		}
	}
	err = r.show(current, func() { printOutcome(r, current) })
	if warning := current.Operation.Warning; warning != "" {
		r.note("warning: %s", warning)
	}
	r.hint(current.Operation.CommandLine)
	if err != nil || current.Operation.State != instance.Unsuccessful {
		return err
	}
	return errFailed
}

func awaitOperation(r *remote, current instance.Instance) (instance.Instance, error) {
	progress := newProgressLine(r.cmd.ErrOrStderr())
	defer progress.end()
	started, heard := current.Operation, time.Now()
	for pause := 100 * time.Millisecond; current.Operation.FinishedAt == nil; pause = min(pause*5/4, time.Second) {
		progress.show(describeProgress(r, current))
		select {
		case <-r.ctx.Done():
			return current, fmt.Errorf("stopped waiting, but the %s %s: see `berth status %s`, or end it with `berth cancel %[3]s`",
				started.Kind, wordIf(current.Waits(), "stays in line", "goes on"), current.Name)
		case <-time.After(pause):
		}
		next, err := client.Get[instance.Instance](r.ctx, r.Client, r.instancePath())
		switch status := client.StatusOf(err); {
		case err == nil && next.Operation.ID != started.ID && next.Action == instance.Stop && current.Waits() && started.Kind == instance.Resume:
			// An expiry stops what an earlier resume has left, and this one stays in line.
		case err == nil && next.Operation.ID != started.ID:
			return overtaken(r, next, started)
		case err == nil:
			current, heard = next, time.Now()
		case status == http.StatusNotFound && started.Kind == instance.Uninstall:
			current.Action = ""
			current.Status, current.Operation.State, current.Operation.FinishedAt = instance.Uninstalled, instance.Succeeded, new(time.Now())
			current.Health = instance.Health{State: instance.Missing, CheckedAt: time.Now()}
		case status > 0 && status < http.StatusInternalServerError, time.Since(heard) > maxOutage:
			if current.Waits() && status != http.StatusNotFound {
				r.note("The %s of %s was still in line when it was last seen. Follow it again with: berth status %[2]s --wait", started.Kind, current.Name)
			}
			return current, err
		}
	}
	return current, nil
}

func describeProgress(r *remote, current instance.Instance) string {
	operation := current.Operation
	if operation.State == instance.Waiting {
		return "waiting: " + describeWait(r, operation)
	}
	return statusWord(current.InstanceSummary) + ": " + cmp.Or(operation.Progress, string(operation.State))
}

// overtaken finds how an operation ended when another has already followed it.
func overtaken(r *remote, current instance.Instance, started instance.Operation) (instance.Instance, error) {
	history, err := client.All[instance.Revision](r.ctx, r.Client, r.instancePath("history"))
	for _, revision := range history {
		if revision.Operation.ID == started.ID {
			current.Operation = revision.Operation
			return current, nil
		}
	}
	return current, errors.Join(err, fmt.Errorf("the %s has given way to %s's %s", started.Kind, cmp.Or(current.Operation.Actor, "Berth"), current.Operation.Kind))
}

func printOutcome(r *remote, current instance.Instance) {
	switch operation := current.Operation; {
	case operation.State == instance.Unsuccessful:
		printFailure(r, current)
	case operation.State == instance.Waiting:
		printWait(r, current)
		r.say("Follow it with `berth status %s --wait`, or leave the line with `berth cancel %[1]s`.", current.Name)
	case operation.FinishedAt == nil:
		r.say("The %s of %s is under way. Follow it with: berth status %[2]s --wait", operation.Kind, current.Name)
		if operation.Kind == instance.Resume {
			r.say("%s", nextExpiry(r, current))
		}
	case operation.Kind == instance.Stop && operation.Warning != "":
		r.say("%s is stopped only in part.", current.Name)
	case operation.Kind == instance.Uninstall || operation.Kind == instance.Stop:
		r.say("%s is %s.", current.Name, current.Status)
	default:
		r.say("%s is %s: revision %d, %s %s.", current.Name, current.Status, current.Revision, current.Chart, current.Version)
		if operation.Kind == instance.Resume {
			r.say("%s", nextExpiry(r, current))
		}
		if current.Notes != "" && operation.Kind == instance.Install {
			r.say("\n%s", current.Notes)
		}
	}
}

func printFailure(r *remote, current instance.Instance) {
	if findings := current.Operation.Findings; len(findings) > 0 && !slices.ContainsFunc(findings, func(f report.Finding) bool { return !f.LosesData }) {
		// A wait has ended for lack of consent, which says nothing of what runs.
		_ = report.WriteFindings(r.cmd.OutOrStdout(), findings)
	} else if len(findings) > 0 {
		var diagnosis report.Report
		// Warnings alone would make it say that the release is running.
		if diagnosis.Add(findings...); diagnosis.Verdict == report.Runs {
			diagnosis.Verdict = report.Unknown
		}
		// Those of an operation that has waited in vain come from a check.
		checked := current.Report != nil && current.Report.Verdict == report.Fails && !current.Operation.Overridden
		_ = report.WriteText(r.cmd.OutOrStdout(), &diagnosis, report.TextOptions{Release: current.Name, Running: !checked})
	}
	r.say("The %s of %s failed: %s", current.Operation.Kind, current.Name, current.Operation.Cause)
}
