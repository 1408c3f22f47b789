package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/capacity"
	"github.com/berth-sh/berth/internal/report"
)

const (
	// widestBar is in characters.
	widestBar  = 32
	sharingKey = "# held   + borrowed   z idle   . guaranteed, not held   > waiting   - free"
)

// writeSharing draws a bar for each workspace, all to one scale, beside its figures.
func writeSharing(w io.Writer, pools []capacity.Sharing) error {
	for _, pool := range pools {
		perCard := barScale(pool)
		bar := func(c capacity.SharedCards) string { return drawBar(perCard, c) }
		heading := fmt.Sprintf("%s: %s in all, %s free", pool.Resource, cardCount(pool.Total), cardCount(pool.Free))
		rows := [][]string{{"WORKSPACE", "GUARANTEED", "CEILING", "HELD", "BORROWED", "IDLE", "WAITING", ""}}
		for _, share := range pool.Workspaces {
			ceiling := "no limit"
			if share.Ceiling != nil {
				ceiling = cardCount(*share.Ceiling)
			}
			rows = append(rows, sharingRow(cmp.Or(share.Workspace, "(all others)"), ceiling, share.SharedCards, bar(share.SharedCards)))
		}
		if outside := (capacity.SharedCards{Held: pool.Unmanaged, Unmeasured: pool.Unmanaged}); outside.Held > 0 {
			rows = append(rows, sharingRow("(not Berth's)", "", outside, bar(outside)))
		}
		rows = append(rows, sharingRow("(cluster)", "", pool.SharedCards, drawCluster(perCard, pool)))
		if _, err := fmt.Fprintln(w, report.Plain(heading)); err != nil {
			return err
		}
		if err := writeTable(w, rows); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "%s\n\n", sharingKey); err != nil {
			return err
		}
	}
	return nil
}

func sharingRow(name, ceiling string, c capacity.SharedCards, bar string) []string {
	idle := cardCount(c.Idle)
	switch {
	case c.Unmeasured > 0 && c.Unmeasured >= c.Held:
		idle = "unmeasured"
	case c.Unmeasured > 0:
		idle += " (" + cardCount(c.Unmeasured) + " unmeasured)"
	}
	return []string{name, cardCount(c.Guaranteed), ceiling, cardCount(c.Held), cardCount(c.Borrowed), idle, cardCount(c.Waiting), bar}
}

// barScale is the characters for one card: a whole number where the cluster is small enough, so that cards can be counted.
func barScale(pool capacity.Sharing) float64 {
	perCard := widestBar / max(1, pool.Total, pool.Held, pool.Guaranteed)
	if perCard < 1 {
		return perCard
	}
	return min(2, math.Floor(perCard))
}

// busyBorrowed takes a workspace's idle cards to be its borrowed ones first.
func busyBorrowed(c capacity.SharedCards) float64 { return max(0, c.Borrowed-c.Idle) }

func drawHeld(perCard float64, c capacity.SharedCards, borrowed float64) string {
	return marks("#", (c.Held-borrowed-c.Idle)*perCard) + marks("+", borrowed*perCard) + marks("z", c.Idle*perCard)
}

func drawBar(perCard float64, c capacity.SharedCards) string {
	return drawHeld(perCard, c, busyBorrowed(c)) + marks(".", (c.Guaranteed-c.Held)*perCard) + marks(">", c.Waiting*perCard)
}

func drawCluster(perCard float64, pool capacity.Sharing) string {
	borrowed := 0.0
	for _, share := range pool.Workspaces {
		borrowed += busyBorrowed(share.SharedCards)
	}
	return drawHeld(perCard, pool.SharedCards, borrowed) + marks("-", pool.Free*perCard) + marks(">", pool.Waiting*perCard)
}

// marks gives even a little one character, and a long line of waiters no more than a bar's width.
func marks(mark string, length float64) string {
	if length < 1e-6 {
		return ""
	}
	return strings.Repeat(mark, int(min(widestBar, max(1, math.Round(length)))))
}

func cardCount(cards float64) string {
	return strconv.FormatFloat(math.Round(cards*100)/100, 'f', -1, 64)
}
