package workspace

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/berth-sh/berth/internal/audit"
)

func (s WorkspaceSettings) noteChanges(ctx context.Context, before WorkspaceSettings) {
	var diff audit.Diff
	diff.Text("description", before.Description, s.Description)
	diff.Text("lifetimeSeconds", strconv.FormatInt(before.LifetimeSeconds, 10), strconv.FormatInt(s.LifetimeSeconds, 10))
	diff.Text("maxLifetimeSeconds", strconv.FormatInt(before.MaxLifetimeSeconds, 10), strconv.FormatInt(s.MaxLifetimeSeconds, 10))
	diff.Text("idleLimitSeconds", strconv.FormatInt(before.IdleLimitSeconds, 10), strconv.FormatInt(s.IdleLimitSeconds, 10))
	diff.Note(ctx)
}

func (p Policy) noteChanges(ctx context.Context, before Policy) {
	var diff audit.Diff
	diff.Map("quota", before.Quota, p.Quota)
	diff.Map("guaranteed", before.Guaranteed, p.Guaranteed)
	was, is := before.Limits.Lists(), p.Limits.Lists()
	for _, name := range slices.Sorted(maps.Keys(is)) {
		diff.Map("limits."+name, *was[name], *is[name])
	}
	diff.Text("podSecurity", before.PodSecurity, p.PodSecurity)
	diff.Text("isolated", before.isolation(), p.isolation())
	had, has := before.Grants, p.Grants
	diff.List("grants.kinds", had.Kinds, has.Kinds)
	diff.List("grants.unlimited", had.Unlimited, has.Unlimited)
	diff.List("grants.priorityClasses", had.PriorityClasses, has.PriorityClasses)
	diff.List("grants.taints", had.Taints, has.Taints)
	diff.Flag("grants.nodeName", had.NodeName, has.NodeName)
	diff.List("grants.externalIPs", had.ExternalIPs, has.ExternalIPs)
	diff.List("grants.allowFrom", had.AllowFrom, has.AllowFrom)
	diff.List("grants.hosts", had.Hosts, has.Hosts)
	diff.Note(ctx)
}

// isolation is empty for the zero Policy, which a new binding is compared with.
func (p Policy) isolation() string {
	if p.Isolated == nil {
		return ""
	}
	return strconv.FormatBool(*p.Isolated)
}

func noteSecretChanges(ctx context.Context, before, after map[string][]byte) {
	contents := func(keys map[string][]byte) map[string]string {
		texts := map[string]string{}
		for key, data := range keys {
			texts[key] = "=" + string(data) // A key with an empty value is still there.
		}
		return texts
	}
	var diff audit.Diff
	diff.SecretMap("keys", contents(before), contents(after))
	diff.Note(ctx)
}
