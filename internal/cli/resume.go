package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
)

func resumeCommand() *cobra.Command {
	var o operationOptions
	var lifetime span
	cmd := o.bindChecked(tenantCommand("resume INSTANCE", "Check a stopped instance, and start it again", func(r *remote) error {
		request := &instance.ResumeRequest{Options: o.options(r)}
		var err error
		if request.WaitOptions, err = o.waitOptions(r); err != nil {
			return err
		}
		setIfGiven(r, "lifetime", &request.Lifetime, lifetime.Duration.String())
		return o.startChecked(r, r.instancePath("resume"), request, &request.Options)
	}))
	cmd.Flags().Var(&lifetime, "lifetime", "stop the instance this long from now, such as 3d (default: unchanged, or a new lifetime if it has expired)")
	o.bindLine(cmd)
	return cmd
}

func nextExpiry(r *remote, resumed instance.Instance) string {
	if resumed.ExpiresAt == nil {
		return "It does not expire."
	}
	return "It " + r.expires(*resumed.ExpiresAt) + ", at " + resumed.ExpiresAt.UTC().Format(instance.ExpiryLayout) + "."
}

// tellOfStart shows the check before a request that would start a stopped instance. If ask is set, a person at a terminal may then refuse.
func (o *operationOptions) tellOfStart(r *remote, options *instance.Options, ask bool, preview func() (*report.Report, error)) error {
	if o.shown || slices.Contains(options.Accept, check.StartsStopped) {
		return nil
	}
	current, err := client.Get[instance.Instance](r.ctx, r.Client, r.instancePath())
	if err != nil || current.Status != instance.Stopped && current.Status != instance.Failed {
		return err
	}
	checked, err := preview()
	if err != nil {
		return err
	}
	// A refusal shows the same report.
	refused := o.refuses(checked) || len(checked.Unaccepted(options.Accept)) > 0
	if refused || !slices.ContainsFunc(checked.Findings, func(f report.Finding) bool { return f.Code == check.StartsStopped }) {
		return nil
	}
	options.Reviewed = checked.Basis
	if err := o.showOnce(r, checked); err != nil || !ask || !atTerminal(r.cmd) || askYes(r.cmd, "Go ahead, and start "+current.Name+"?") {
		return err
	}
	r.note("Nothing was changed.")
	return errors.Join(r.show(checked, func() {}), errFailed)
}
