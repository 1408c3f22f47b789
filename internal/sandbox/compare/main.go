// Command compare measures Berth's accuracy on a folder of charts. It deploys each with its default
// values into a small tenant namespace of a sandbox of its own, and holds the verdict that berth check
// gives on a snapshot against what happened. It needs helm and kubectl on the PATH:
//
//	make build && go run ./internal/sandbox/compare -records DIR CHARTS
//
// Deployments are recorded in DIR, so that a second run only checks again.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

func main() {
	programs := flag.String("bin", "bin", "the folder that holds berth and berth-sandbox")
	records := flag.String("records", "", "the folder in which deployments are recorded")
	sandboxes := flag.Int("sandboxes", 1, "how many sandboxes deploy side by side")
	flag.Parse()
	if flag.NArg() != 1 || *records == "" || *sandboxes < 1 {
		fmt.Fprintln(os.Stderr, "usage: compare [-bin DIR] [-sandboxes N] -records DIR CHARTS")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *programs, *records, flag.Arg(0), *sandboxes)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

// trial is one chart, and the folder of its record.
type trial struct{ chart, record string }

func (t trial) name() string         { return filepath.Base(t.chart) }
func (t trial) snapshotFile() string { return filepath.Join(t.record, "snapshot.yaml") }
func (t trial) outcomeFile() string  { return filepath.Join(t.record, "outcome.json") }
func (t trial) liveFile() string     { return filepath.Join(t.record, "live.json") }
func (t trial) reportFile() string   { return filepath.Join(t.record, "report.json") }

func run(ctx context.Context, programs, records, charts string, sandboxes int) error {
	programs, err := filepath.Abs(programs)
	if err != nil {
		return err
	}
	trials, err := findTrials(charts, records)
	if err != nil {
		return err
	}
	pending := make(chan trial, len(trials))
	for _, t := range trials {
		if _, err := os.Stat(t.outcomeFile()); err != nil {
			pending <- t
		}
	}
	close(pending)
	group, groupCtx := errgroup.WithContext(ctx)
	for range min(sandboxes, len(pending)) {
		group.Go(func() error { return recordAll(groupCtx, programs, pending) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return judgeAll(ctx, filepath.Join(programs, "berth"), trials)
}

func findTrials(charts, records string) ([]trial, error) {
	entries, err := os.ReadDir(charts)
	if err != nil {
		return nil, err
	}
	var trials []trial
	for _, entry := range entries {
		chart := filepath.Join(charts, entry.Name())
		if _, err := os.Stat(filepath.Join(chart, "Chart.yaml")); err == nil || filepath.Ext(chart) == ".tgz" {
			trials = append(trials, trial{chart, filepath.Join(records, entry.Name())})
		}
	}
	if len(trials) == 0 {
		return nil, errors.New("no chart in " + charts)
	}
	return trials, nil
}
