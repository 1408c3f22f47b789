package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/server"
)

const allowNoOwnerFlag = "allow-no-owner"

// mayTakeLastOwner gives a command the flag that withOwnerConsent reads.
func mayTakeLastOwner(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool(allowNoOwnerFlag, false, "go on although a workspace loses its last owner")
	return cmd
}

// withOwnerConsent makes a call that may take a workspace's last owner away. That needs the flag, or a yes at a terminal.
func withOwnerConsent(r *remote, path string, call func(path string) error) error {
	allowing := client.Query(path, "allowNoOwner", "true")
	if allowed, _ := r.cmd.Flags().GetBool(allowNoOwnerFlag); allowed {
		return call(allowing)
	}
	err := call(path)
	refusal, ok := errors.AsType[*client.Problem](err)
	if !ok || len(refusal.Errors) == 0 || refusal.Errors[0].Location != server.NoOwnerField {
		return err
	}
	if _, typed := terminalOf(r.cmd.InOrStdin()); !typed {
		return fmt.Errorf("%w with --%s", err, allowNoOwnerFlag)
	}
	if !askYes(r.cmd, report.Plain(refusal.Errors[0].Message)+". Go on?") {
		return errors.New("nothing was changed")
	}
	return call(allowing)
}

// removeAccess deletes a user or a member.
func removeAccess(r *remote, path, done string) error {
	r, err := r.asRead(path)
	if err != nil {
		return err
	}
	return withOwnerConsent(r, path, func(path string) error { return r.remove(path, "%s.", done) })
}
