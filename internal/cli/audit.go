package cli

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/db"
)

func auditCommand() *cobra.Command {
	var filter audit.Filter
	var since span
	var limit int
	cmd := remoteCommand("audit", "Read the audit log, newest first", func(r *remote) error {
		path := client.Query("/audit", "actor", filter.Actor, "user", filter.User, "action", filter.Action, "workspace", filter.Workspace, "outcome", filter.Outcome,
			"since", wordIf(r.given("since"), time.Now().Add(-since.Duration).UTC().Format(time.RFC3339), ""))
		events, err := newestEvents(r, path, limit)
		if err != nil {
			return err
		}
		return showRows(r, events, "TIME,ACTOR,ACTION,TARGET,OUTCOME,DETAILS,CHANGES", auditRow)
	})
	cmd.Flags().StringVar(&filter.Actor, "actor", "", "only what this user did, and sign-ins under their name")
	cmd.Flags().StringVar(&filter.User, "user", "", "only what this user did, or what was done to them")
	cmd.Flags().StringVar(&filter.Action, "action", "", "only this action, such as install")
	cmd.Flags().StringVarP(&filter.Workspace, "workspace", "w", "", "only what concerns this workspace")
	cmd.Flags().StringVar(&filter.Outcome, "outcome", "", "only started, succeeded, denied, refused or failed")
	cmd.Flags().Var(&since, "since", "only the last 90m, 7d, …")
	cmd.Flags().IntVar(&limit, "limit", 50, "the most events to show")
	completeFlag(cmd, "actor", completeFrom("USER"))
	completeFlag(cmd, "user", completeFrom("USER"))
	completeFlag(cmd, "action", completeFrom("ACTION"))
	completeFlag(cmd, "workspace", completeFrom("WORKSPACE"))
	completeWords(cmd, "outcome", "started", "succeeded", "denied", "refused", "failed")
	return cmd
}

func newestEvents(r *remote, path string, limit int) ([]audit.Event, error) {
	events := []audit.Event{}
	for after := ""; ; {
		page, err := client.Get[db.List[audit.Event]](r.ctx, r.Client, client.Query(path, "after", after, "limit", strconv.Itoa(min(limit-len(events), 500))))
		events, after = append(events, page.Items...), page.Next
		if err != nil || after == "" || len(events) >= limit {
			return events, err
		}
	}
}

func auditRow(e audit.Event) []string {
	var details []string
	for _, key := range slices.Sorted(maps.Keys(e.Details)) {
		details = append(details, key+"="+e.Details[key])
	}
	var changes []string
	for _, change := range e.Changes {
		changes = append(changes, changeText(change))
	}
	return []string{e.Time.Local().Format(time.DateTime), cmp.Or(e.Actor, "-"), e.Action, e.Target, string(e.Outcome), strings.Join(details, " "), strings.Join(changes, "; ")}
}

func changeText(c audit.Change) string {
	name := strings.TrimSpace(c.Field + " " + c.Key)
	if c.From == "" && c.To == "" {
		return name + " " + string(c.Kind)
	}
	return name + ": " + cmp.Or(c.From, "none") + " → " + cmp.Or(c.To, "none")
}
