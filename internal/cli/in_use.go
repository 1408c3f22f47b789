package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/report"
)

const allowInUseFlag = "allow-in-use"

// mayBeInUse gives a command the flag that removeInUse reads.
func mayBeInUse(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool(allowInUseFlag, false, "go on although instances use it")
	return cmd
}

// removeInUse removes a registry or a preset. If instances use it, it names them first, and needs the flag or a yes at a terminal.
func removeInUse(r *remote, path, what, done string) error {
	r, err := r.asRead(path)
	if err != nil {
		return err
	}
	err = r.remove(path, "%s %s.", done, what)
	refusal, ok := errors.AsType[*client.Problem](err)
	if !ok || len(refusal.Instances) == 0 {
		return err
	}
	r.note("These instances use %s:\n  %s", what, strings.Join(refusal.Instances, "\n  "))
	switch allowed, _ := r.cmd.Flags().GetBool(allowInUseFlag); {
	case allowed:
	case !atTerminal(r.cmd):
		return fmt.Errorf("%w with --%s", err, allowInUseFlag)
	case !askYes(r.cmd, report.Plain(refusal.Errors[0].Message)+". Go on?"):
		return errors.New("nothing was changed")
	}
	return r.remove(client.Query(path, "allowInUse", "true"), "%s %s.", done, what)
}
