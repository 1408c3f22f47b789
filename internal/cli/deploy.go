package cli

import (
	"errors"
	"fmt"
	"net/http"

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
		"As in Helm, an upgrade with values replaces the earlier ones, and one without any keeps them."
	cmd.Example = "  berth deploy chat charts/vllm-serve --set resources.cpuRequest=4\n  berth deploy chat -f values.yaml --dry-run"
	cmd.Flags().StringVar(&o.request.Version, "version", "", "the chart's version or a range (default: the newest)")
	cmd.Flags().StringVar(&o.preset, "preset", "", "an admin's preset to start from; '' for none (default: the instance's, or the workspace's)")
	cmd.Flags().Var(&o.lifetime, "lifetime", "stop the instance this long from now, such as 3d (default: unchanged, or the workspace's)")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the check and the diff, and change nothing")
	cmd.Flags().BoolVar(&o.fix, "fix", false, "if the check fails and has a fix, ask whether to deploy with it")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "take the fix without asking")
	clusterFlag(cmd, &o.request.Cluster, "the cluster (default: the workspace's only one)")
	o.bind(cmd)
	o.bindChecked(cmd)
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
	base, err := lastThatRan(r, running)
	if err != nil {
		return err
	}
	if err := o.fill(r, &request, base); err != nil {
		return err
	}
	if o.dryRun {
		return o.check(r, request)
	}
	accepted, err := sendDeployment(r, request, running)
	if refusal := refusalOf(err); refusal != nil && refusal.Fix != nil && o.fix {
		if err := o.offerFix(r, refusal); err != nil {
			return err
		}
		request.Values, request.OnConflict = values.Merge(request.Values, refusal.Fix.Values), ""
		accepted, err = sendDeployment(r, request, running)
	}
	return o.follow(r, accepted, err)
}

func (o *deployOptions) requestFor(r *remote, running *instance.Instance) instance.DeployRequest {
	request := o.request
	request.Name, request.Chart, request.Options = r.args[0], r.args[1], o.options(r)
	setIfGiven(r, "preset", &request.Preset, &o.preset)
	setIfGiven(r, "lifetime", &request.Lifetime, o.lifetime.Duration.String())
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

func (o *deployOptions) check(r *remote, request instance.DeployRequest) error {
	result, err := client.Call[*report.Report](r.ctx, r.Client, http.MethodPost, client.Path("workspaces", r.workspace, "checks"), request)
	if err != nil {
		return err
	}
	return r.conclude(result)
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
	if running == nil || running.Status != instance.Failed {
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
