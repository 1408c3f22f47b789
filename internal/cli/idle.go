package cli

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/server"
	"github.com/berth-sh/berth/internal/wording"
)

func keepCommand() *cobra.Command {
	var length span
	cmd := tenantCommand("keep INSTANCE", "Keep an instance for a time from being stopped for its idle GPUs", func(r *remote) error {
		if !r.given("for") {
			return errors.New("say how long to keep it, such as --for 8h")
		}
		return showChange(r, http.MethodPost, r.instancePath("keep"), server.Keeping{For: length.Duration.String()}, func(i instance.Instance) string {
			if length.Duration == 0 {
				return i.Name + " is no longer kept."
			}
			line := fmt.Sprintf("%s will not be stopped as idle for %s.", i.Name, wording.Duration(length.Duration))
			if i.ExpiresAt != nil && i.ExpiresAt.Before(r.Now().Add(length.Duration)) {
				line += fmt.Sprintf(" It still %s: `berth extend` moves that.", r.expires(*i.ExpiresAt))
			}
			return line
		})
	})
	cmd.Flags().Var(&length, "for", "how long from now, at most 7d; 0 ends it")
	cmd.Example = "  berth keep chat --for 8h"
	return cmd
}

// gpuCell is such as "4 (85% used)".
func gpuCell(r *remote, i instance.InstanceSummary) string {
	g := i.GPUs
	switch {
	case i.StopReason != "":
		return "idled out"
	case g == nil:
		return "-"
	case g.Used == nil:
		return heldText(g) + " (use unknown)"
	case g.StopsAt != nil:
		return fmt.Sprintf("%s (idle, stops %s)", heldText(g), stopTime(r, g))
	case g.IdleSince != nil:
		return fmt.Sprintf("%s (idle %s%s)", heldText(g), age(*g.IdleSince, r.Now()), wordIf(g.KeptUntil != nil, ", kept", ""))
	}
	return fmt.Sprintf("%s (%s used)", heldText(g), usedText(g))
}

// gpuRows are for the status of an instance that holds accelerators, or was stopped for leaving them idle.
func gpuRows(r *remote, i instance.InstanceSummary) (rows [][]string) {
	g := i.GPUs
	switch {
	case i.StopReason != "":
		return [][]string{{"Stopped:", fmt.Sprintf("%s; `berth resume %s` starts it again", i.StopReason, i.Name)}}
	case g == nil:
		return nil
	case g.Used == nil:
		rows = [][]string{{"GPUs:", heldText(g) + " held, use unknown: " + g.Missing}}
	case g.IdleSince != nil:
		rows = [][]string{{"GPUs:", fmt.Sprintf("%s held, %s used, idle for %s", heldText(g), usedText(g), age(*g.IdleSince, r.Now()))}}
	default:
		rows = [][]string{{"GPUs:", fmt.Sprintf("%s held, %s used", heldText(g), usedText(g))}}
	}
	if g.StopsAt != nil {
		rows = append(rows, []string{"Idle:", fmt.Sprintf("it stops %s unless it is used; `berth keep %s --for 8h` keeps it", stopTime(r, g), i.Name)})
	}
	if g.KeptUntil != nil {
		rows = append(rows, []string{"Kept:", "not stopped as idle for another " + age(r.Now(), *g.KeptUntil)})
	}
	return rows
}

func heldText(g *instance.GPUs) string { return strconv.FormatFloat(g.Held, 'f', -1, 64) }

// usedText says 0% only of cards that do nothing.
func usedText(g *instance.GPUs) string {
	if *g.Used > 0 && *g.Used < 0.01 {
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", math.Round(*g.Used*100))
}

func stopTime(r *remote, g *instance.GPUs) string {
	return wordIf(g.StopsAt.After(r.Now()), r.expiry(*g.StopsAt), "any moment")
}
