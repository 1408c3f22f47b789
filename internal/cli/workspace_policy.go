package cli

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/workspace"
)

// quotaFlags are short for the commonest keys of a quota.
var quotaFlags = map[string]string{
	"cpu": "requests.cpu", "memory": "requests.memory", "storage": "requests.storage", "pods": "pods",
	"gpus": "requests.nvidia.com/gpu", "gpu-memory": "requests.nvidia.com/gpumem",
}

// bindingOptions change what they are given of a binding, and keep the rest.
type bindingOptions struct {
	cluster       string
	given         workspace.BindingRequest
	quota, limits map[string]string
	guarantees    map[string]string
	isolated      bool
	dryRun        bool
	// revoke takes the given grants away. mustExist keeps a change of grants from making a binding.
	revoke, mustExist bool
}

func (o *bindingOptions) bindQuota(cmd *cobra.Command) *cobra.Command {
	clusterFlag(cmd, &o.cluster, "the cluster (default: the only one)")
	for flag, key := range quotaFlags {
		cmd.Flags().String(flag, "", "quota for "+key+"; none lifts it")
	}
	cmd.Flags().StringToStringVar(&o.quota, "quota", nil, "any other key of the quota, such as limits.memory=64Gi or amd.com/gpu=2")
	cmd.Flags().String("guaranteed-gpus", "", "how many of its nvidia.com/gpu the workspace gets back from borrowers on demand; needs Kueue; 0 is none")
	cmd.Flags().StringToStringVar(&o.guarantees, "guarantee", nil, "the same for any other accelerator, such as amd.com/gpu=2")
	cmd.Flags().StringToStringVar(&o.limits, "limit", nil, "a limit: (container|pod|claim).(min|max|defaultLimit|defaultRequest|maxRatio).RESOURCE=AMOUNT")
	return cmd
}

func (o *bindingOptions) bindAll(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&o.given.Namespace, "namespace", "", "the namespace (default: the workspace's name)")
	cmd.Flags().BoolVar(&o.given.Adopt, "adopt", false, "take the namespace if it exists; Berth then never deletes it")
	cmd.Flags().StringVar(&o.given.PodSecurity, "pod-security", "", "baseline (the default), restricted or privileged")
	cmd.Flags().BoolVar(&o.isolated, "isolated", false, "refuse network traffic from other workspaces, as a new binding does unless given --isolated=false")
	completeWords(cmd, "pod-security", "baseline", "restricted", "privileged")
	return o.bindQuota(cmd)
}

func (o *bindingOptions) apply(r *remote) (workspace.BindingState, error) {
	return untilCurrent(func() (workspace.BindingState, error) { return o.applyOnce(r) })
}

func (o *bindingOptions) applyOnce(r *remote) (state workspace.BindingState, err error) {
	stored, err := client.Get[workspace.Workspace](r.ctx, r.Client, r.workspacePath())
	if err != nil {
		return state, err
	}
	cluster, err := o.chooseCluster(r, stored)
	if err != nil {
		return state, err
	}
	if o.mustExist && !slices.Contains(boundClusters(stored), cluster) {
		return state, fmt.Errorf("workspace %s is not bound to cluster %s: run `berth workspace bind` first", stored.Name, cluster)
	}
	request := workspace.BindingRequest{Namespace: o.given.Namespace, Adopt: o.given.Adopt, Policy: workspace.Policy{Quota: workspace.DefaultQuota()}}
	var tag string
	for _, binding := range stored.Bindings {
		if binding.Cluster == cluster {
			request.Policy, tag = binding.Policy, binding.ETag
		}
	}
	if err := o.change(r, &request.Policy); err != nil {
		return state, err
	}
	if o.dryRun {
		return client.Call[workspace.BindingState](r.ctx, r.Client, http.MethodPost, r.workspacePath("bindings", cluster, "preview"), request)
	}
	return client.Call[workspace.BindingState](r.ctx, r.ifUnchanged(tag).Client, http.MethodPut, r.workspacePath("bindings", cluster), request)
}

func (o *bindingOptions) chooseCluster(r *remote, stored workspace.Workspace) (_ string, err error) {
	names := boundClusters(stored)
	if o.cluster == "" && len(names) == 0 {
		if names, err = r.Names(r.ctx, "/clusters", "name"); err != nil {
			return "", err
		}
	}
	return oneCluster(o.cluster, names, "there is no cluster yet: add one with `berth cluster add`")
}

func oneCluster(given string, names []string, none string) (string, error) {
	switch {
	case given != "":
		return given, nil
	case len(names) == 0:
		return "", errors.New(none)
	case len(names) > 1:
		return "", fmt.Errorf("choose a cluster with --cluster: %s", strings.Join(names, ", "))
	}
	return names[0], nil
}

func (o *bindingOptions) change(r *remote, policy *workspace.Policy) error {
	setIfGiven(r, "pod-security", &policy.PodSecurity, o.given.PodSecurity)
	setIfGiven(r, "isolated", &policy.Isolated, &o.isolated)
	amounts := map[string]string{}
	maps.Copy(amounts, o.quota)
	for flag, key := range quotaFlags {
		if r.given(flag) {
			amounts[key] = r.cmd.Flag(flag).Value.String()
		}
	}
	for key, amount := range amounts {
		setQuota(policy, workspace.QuotaKey(key), amount)
	}
	for name, amount := range o.guarantees {
		setAmount(&policy.Guaranteed, workspace.GuaranteeKey(name), amount)
	}
	if r.given("guaranteed-gpus") {
		setAmount(&policy.Guaranteed, workspace.GuaranteeKey(quotaFlags["gpus"]), r.cmd.Flag("guaranteed-gpus").Value.String())
	}
	for path, amount := range o.limits {
		parts := append(strings.SplitN(path, ".", 3), "", "")
		list := policy.Limits.Lists()[parts[0]+"."+parts[1]]
		if list == nil || parts[2] == "" {
			return fmt.Errorf("--limit %s: write a limit such as container.max.cpu=4 or container.defaultRequest.memory=256Mi", path)
		}
		setAmount(list, parts[2], amount)
	}
	return o.changeGrants(policy)
}

// setQuota lifts an accelerator's quota by a grant, since one that the quota lacks is zero. A share of a card needs none.
func setQuota(policy *workspace.Policy, key, amount string) {
	setAmount(&policy.Quota, key, amount)
	policy.Grants.Unlimited = slices.DeleteFunc(policy.Grants.Unlimited, func(lifted string) bool { return lifted == key })
	if name, counts := grant.CountedBy(key); counts && amount == "none" && !grant.IsShare(name) {
		policy.Grants.Unlimited = append(policy.Grants.Unlimited, key)
	}
}

func setAmount(amounts *workspace.Amounts, key, amount string) {
	if *amounts == nil {
		*amounts = workspace.Amounts{}
	}
	if (*amounts)[key] = amount; amount == "none" {
		delete(*amounts, key)
	}
}
