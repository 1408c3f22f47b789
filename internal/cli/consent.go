package cli

import (
	"errors"
	"slices"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// submit sends a checked operation. If the server wants consent to a loss of data, a person at a terminal
// is shown the loss and asked, and the request is sent again. send reads options afresh each time.
func (o *operationOptions) submit(r *remote, options *instance.Options, send func() (instance.Instance, error)) (instance.Instance, error) {
	for {
		accepted, err := send()
		refusal := refusalOf(err)
		if refusal == nil || !o.lacksOnlyConsent(refusal, *options) || !atTerminal(r.cmd) {
			return accepted, err
		}
		if err := o.showAndAsk(r, refusal, options); err != nil {
			return accepted, err
		}
	}
}

func (o *operationOptions) lacksOnlyConsent(checked *report.Report, options instance.Options) bool {
	return len(checked.Unaccepted(options.Accept)) > 0 && !o.refuses(checked)
}

// refuses is true of a report with errors that the flags neither override nor wait for.
func (o *operationOptions) refuses(checked *report.Report) bool {
	return checked.Verdict == report.Fails && !o.override && (!o.whenFree || checked.Wait == nil)
}

// showAndAsk adds to options the codes of what the person has agreed to lose, and ties the answer to this report, however long they think.
func (o *operationOptions) showAndAsk(r *remote, checked *report.Report, options *instance.Options) error {
	if err := o.showOnce(r, checked); err != nil {
		return err
	}
	r.note("")
	for _, finding := range checked.Findings {
		if (finding.LosesData || finding.Code == values.DroppedCode) && !slices.Contains(options.Accept, finding.Code) {
			r.note("  - %s", finding.Message)
		}
	}
	if !askYes(r.cmd, "Go ahead, and lose this?") {
		r.note("Nothing was changed.")
		return errors.Join(r.show(checked, func() {}), errFailed)
	}
	options.Accept, options.Reviewed = append(options.Accept, checked.Unaccepted(options.Accept)...), checked.Basis
	return nil
}

// showOnce prints a report before the request, in place of the one that comes with its acceptance.
func (o *operationOptions) showOnce(r *remote, checked *report.Report) error {
	o.shown = true
	return r.writeReport(r.prose(), checked)
}

// refuse ends a command with the report that refused it.
func (o *operationOptions) refuse(r *remote, refusal *report.Report) error {
	if err := r.conclude(refusal); err != nil && !errors.Is(err, errFailed) {
		return err
	}
	if o.lacksOnlyConsent(refusal, o.options(r)) {
		r.note("Nothing was changed, because this would lose data. To go ahead, add %s", acceptFlags(refusal.Unaccepted(o.accept)))
	} else if o.override && refusal.Wait != nil {
		r.note("Nothing was changed, because --override does not pass those that wait in line for the same room.")
	}
	return errFailed
}

// concludeDryRun is conclude for a deployment that was only checked.
func (o *operationOptions) concludeDryRun(r *remote, checked *report.Report) error {
	err := r.conclude(checked)
	if o.lacksOnlyConsent(checked, o.options(r)) {
		r.note("This would lose data, so it needs %s", acceptFlags(checked.Unaccepted(o.accept)))
	}
	return err
}

func acceptFlags(codes []report.Code) (flags string) {
	for _, code := range codes {
		flags += wordIf(flags == "", "", " ") + "--accept " + string(code)
	}
	return flags
}
