package workspace

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
)

// DefaultQuota is that of a personal workspace, and of a binding that is given none.
func DefaultQuota() Amounts {
	return Amounts{"requests.cpu": "4", "requests.memory": "16Gi", "requests.nvidia.com/gpu": "0", "requests.storage": "50Gi", "pods": "20"}
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// CreatePersonal makes a workspace that is named after a user and owned by them, and returns its name.
// It is bound with the default quota to the cluster given, or to the only one. If it fails, nothing is left.
func (w *Workspaces) CreatePersonal(ctx context.Context, username, cluster string) (string, error) {
	cluster, err := w.clusterOrOnly(ctx, cluster)
	if err != nil {
		return "", err
	}
	name := notInNames.ReplaceAllString(username, "-")
	name = strings.Trim(name[:min(len(name), 63)], "-")
	if err := w.Create(ctx, NewWorkspace{name, WorkspaceSettings{Description: "Personal workspace of " + username}}); err != nil {
		return "", err
	}
	if _, err = w.PutMember(ctx, name, username, authz.Owner, etag.Condition{}); err == nil {
		_, err = w.Bind(ctx, name, cluster, BindingRequest{}, etag.Condition{})
	}
	if err != nil {
		return "", errors.Join(err, w.Delete(context.WithoutCancel(ctx), name))
	}
	return name, nil
}

func (w *Workspaces) clusterOrOnly(ctx context.Context, cluster string) (string, error) {
	if cluster != "" {
		return cluster, nil
	}
	names, err := w.clusters.Names(ctx)
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", fault.Invalid.Fieldf("cluster", "a personal workspace needs a cluster: add one first")
	case len(names) > 1:
		return "", fault.Invalid.Fieldf("cluster", "name the cluster for the personal workspace: %s", strings.Join(names, ", "))
	}
	return names[0], nil
}
