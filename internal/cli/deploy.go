package cli

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

type deployOptions struct {
	operationOptions
	deployValues
	request          instance.DeployRequest
	preset           string
	lifetime         span
	dryRun, fix, yes bool
}

func deployCommand() *cobra.Command {
	var o deployOptions
	cmd := tenantCommand("deploy INSTANCE [CHART]", "Check a chart, then install or upgrade it and wait until it is ready", o.run)
	cmd.Long = cmd.Short + ".\n\nCHART is a registry's name, a slash, and the chart's path there. An upgrade without it keeps the chart and its version.\n" +
		"As in Helm, an upgrade with values replaces the earlier ones, and one without any keeps them.\n" +
		"An upgrade that would drop earlier values or lose data shows that first, and asks if there is a terminal."
	cmd.Example = "  berth deploy chat charts/vllm-serve --set resources.cpuRequest=4\n  berth deploy chat -f values.yaml --dry-run\n  berth deploy train charts/ray-job --when-free --wait=false"
	cmd.Flags().StringVar(&o.request.Version, "version", "", "the chart's version or a range (default: the newest)")
	cmd.Flags().StringVar(&o.preset, "preset", "", "an admin's preset to start from; '' for none (default: the instance's, or the workspace's)")
	cmd.Flags().Var(&o.lifetime, "lifetime", "stop the instance this long from now, such as 3d (default: unchanged, or the workspace's)")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the check and the diff, and change nothing")
	cmd.Flags().BoolVar(&o.fix, "fix", false, "if the check fails and has a fix, ask whether to deploy with it")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "take the fix, and drop earlier values, without asking; losing data needs --accept")
	clusterFlag(cmd, &o.request.Cluster, "the cluster (default: the workspace's only one)")
	o.bind(cmd)
	o.bindLine(o.bindChecked(cmd))
	cmd.MarkFlagsMutuallyExclusive("fix", "override", "dry-run")
	return cmd
}

func (o *deployOptions) run(r *remote) error {
	running, err := client.Get[*instance.Instance](r.ctx, r.Client, r.instancePath())
	if err != nil && client.StatusOf(err) != http.StatusNotFound {
		return err
	}
	if running == nil && r.args[1] == "" {
		return fmt.Errorf("workspace %s has no instance %q: name a chart to install it", r.workspace, r.args[0])
	}
	request := o.requestFor(r, running)
	if request.WaitOptions, err = o.waitOptions(r); err != nil {
		return err
	}
	base, err := lastThatRan(r, running)
	if err != nil {
		return err
	}
	if err := o.fill(r, &request, base); err != nil {
		return err
	}
	if o.dryRun {
		checked, err := checkDeployment(r, request)
		if err != nil {
			return err
		}
		return o.concludeDryRun(r, checked)
	}
	if err := o.tellOfDroppedValues(r, &request, running); err != nil {
		return err
	}
	if running != nil {
		if err := o.tellOfStart(r, &request.Options, !o.yes, func() (*report.Report, error) { return checkDeployment(r, request) }); err != nil {
			return err
		}
	}
	send := func() (instance.Instance, error) { return sendDeployment(r, request, running) }
	accepted, err := o.submit(r, &request.Options, send)
	if refusal := refusalOf(err); refusal != nil && refusal.Fix != nil && o.fix {
		if err := o.offerFix(r, refusal); err != nil {
			return err
		}
		r.merged = values.Stack{} // The fix is in none of its layers.
		request.Values, request.OnConflict = values.Merge(request.Values, values.FillPlaceholders(refusal.Fix.Values, request.Values)), ""
		o.shown, request.Reviewed = false, refusal.Basis
		accepted, err = o.submit(r, &request.Options, send)
	}
	return o.follow(r, accepted, err)
}

func (o *deployOptions) requestFor(r *remote, running *instance.Instance) instance.DeployRequest {
	request := o.request
	request.Name, request.Chart, request.Options = r.args[0], r.args[1], o.options(r)
	setIfGiven(r, "preset", &request.Preset, &o.preset)
	setIfGiven(r, "lifetime", &request.Lifetime, o.lifetime.Duration.String())
	if o.reset {
		request.Accept = append(request.Accept, values.DroppedCode)
	}
	if running != nil {
		request.BaseRevision = running.Revision
	}
	return request
}

func sendDeployment(r *remote, request instance.DeployRequest, running *instance.Instance) (instance.Instance, error) {
	if running != nil {
		return client.Call[instance.Instance](r.ctx, r.Client, http.MethodPut, r.instancePath(), request)
	}
	return client.Call[instance.Instance](r.ctx, r.Client, http.MethodPost, client.Path("workspaces", r.workspace, "instances"), request)
}

func checkDeployment(r *remote, request instance.DeployRequest) (*report.Report, error) {
	return client.Call[*report.Report](r.ctx, r.Client, http.MethodPost, client.Path("workspaces", r.workspace, "checks"), request)
}

// tellOfDroppedValues shows the report of an upgrade that drops earlier values before anything is queued, and asks at a terminal.
func (o *deployOptions) tellOfDroppedValues(r *remote, request *instance.DeployRequest, running *instance.Instance) error {
	if running == nil || !o.replaces || slices.Contains(request.Accept, values.DroppedCode) {
		return nil
	}
	checked, err := checkDeployment(r, *request)
	if err != nil {
		return err
	}
	drops := slices.ContainsFunc(checked.Findings, func(f report.Finding) bool { return f.Code == values.DroppedCode })
	unaccepted := len(checked.Unaccepted(request.Accept)) > 0
	switch {
	case !drops || o.refuses(checked):
		return nil // A refusal shows the same report.
	case atTerminal(r.cmd) && (unaccepted || !o.yes):
		return o.showAndAsk(r, checked, &request.Options)
	case unaccepted:
		return nil
	}
	request.Reviewed = checked.Basis
	return o.showOnce(r, checked)
}

func (o *deployOptions) offerFix(r *remote, refusal *report.Report) error {
	if err := r.writeReport(r.prose(), refusal); err != nil {
		return err
	}
	if o.yes || askYes(r.cmd, "Deploy with this change?") {
		return nil
	}
	return errors.Join(r.show(refusal, func() {}), errFailed)
}

// lastThatRan is the instance with the values that an upgrade may keep. As in Helm, a failed upgrade's are not kept.
func lastThatRan(r *remote, running *instance.Instance) (*instance.Instance, error) {
	// One that waits hides how the operation before it has ended.
	if running == nil || !running.Waits() && running.Operation.State != instance.Unsuccessful && running.Operation.Kind != instance.Stop && running.Operation.Kind != instance.Resume {
		return running, nil
	}
	history, err := client.All[instance.Revision](r.ctx, r.Client, r.instancePath("history"))
	for _, revision := range history {
		if revision.Operation.State == instance.Succeeded {
			return &instance.Instance{Values: revision.Values, ValuesYAML: revision.ValuesYAML}, nil
		}
	}
	return running, err
}
