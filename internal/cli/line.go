package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// bindLine adds the flags of a command whose operation can wait in line.
func (o *operationOptions) bindLine(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.whenFree, "when-free", false, "if only room is lacking, wait in line and start once there is room")
	cmd.Flags().Var(&o.waitAtMost, "wait-at-most", "with --when-free, give up after this long in line, such as 3d (default: 24h; at most 30d)")
}

func (o *operationOptions) waitOptions(r *remote) (instance.WaitOptions, error) {
	options := instance.WaitOptions{WhenFree: o.whenFree}
	if setIfGiven(r, "wait-at-most", &options.WaitAtMost, o.waitAtMost.Duration.String()); options.WaitAtMost != "" && !o.whenFree {
		return options, errors.New("--wait-at-most says how long to wait in line, so it needs --when-free")
	}
	return options, nil
}

// describeWait is the position, what is short, and when room comes back by the reader's clock.
func describeWait(r *remote, operation instance.Operation) string {
	if operation.Wait == nil {
		return "in line"
	}
	return wording.WaitAt(operation.Wait, r.Now().Local())
}

// localTime ends a sentence: "at 14:00", with the day if that is not today.
func localTime(t, now time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		return t.Format("at 15:04")
	}
	return t.Format("on Mon 2 Jan at 15:04")
}

func givesUp(r *remote, operation instance.Operation) string {
	if operation.GivesUpAt == nil {
		return ""
	}
	return "It starts by itself, or gives up " + localTime(*operation.GivesUpAt, r.Now()) + "."
}

func printWait(r *remote, i instance.Instance) {
	r.say("The %s of %s waits for room: %s.\n%s", i.Operation.Kind, i.Name, describeWait(r, i.Operation), givesUp(r, i.Operation))
}

// writeAccepted shows the check of an operation. Of one that waits, the errors are only what it waits for.
func writeAccepted(r *remote, current instance.Instance) error {
	if current.Operation.State != instance.Waiting {
		return r.writeReport(r.cmd.OutOrStdout(), current.Report)
	}
	for _, finding := range r.localised(current.Report).Findings {
		r.say("%s[%s]: %s", wordIf(finding.Severity == report.Error, "waiting", string(finding.Severity)), finding.Code, finding.Message)
	}
	if cost := current.Report.Cost; cost != nil {
		r.say("cost: %s", cost.String())
	}
	return nil
}

// noteWait follows a history, which has no revision for an operation that waits. It is an aside, so it fails nothing.
func noteWait(r *remote) {
	if r.json {
		return
	}
	if current, err := client.Get[instance.Instance](r.ctx, r.Client, r.instancePath()); err == nil && current.Operation.State == instance.Waiting {
		r.note("The %s by %s waits for room, and has no revision yet: %s.", current.Operation.Kind, current.Operation.Actor, describeWait(r, current.Operation))
	}
}
