package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/report"
)

// judgeAll prints a line for each chart and the totals. A disagreement is an error.
func judgeAll(ctx context.Context, berth string, trials []trial) error {
	var agreed, running, quiet int
	for _, t := range trials {
		actual, foretold, err := judge(ctx, berth, t)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name(), err)
		}
		mark := "DIFFERS"
		if foretold.Verdict == actual.Verdict {
			mark, agreed = "agrees", agreed+1
		}
		if actual.Verdict == report.Runs {
			running++
			if foretold.Count(report.Warning) == 0 {
				quiet++
			}
		}
		fmt.Printf("%-7s %-48s sandbox %-5s berth %-7s %s\n", mark, t.name(), actual.Verdict, foretold.Verdict, summary(foretold))
	}
	fmt.Printf("\n%d of %d verdicts agree. %d charts run, and %d of those get no warning.\n", agreed, len(trials), running, quiet)
	if agreed < len(trials) {
		return fmt.Errorf("%d verdicts differ; the records hold the evidence and the reports", len(trials)-agreed)
	}
	return nil
}

func judge(ctx context.Context, berth string, t trial) (actual outcome, foretold report.Report, err error) {
	text, err := os.ReadFile(t.outcomeFile())
	if err == nil {
		err = json.Unmarshal(text, &actual)
	}
	if err != nil {
		return actual, foretold, err
	}
	// A release that fails makes berth exit with an error, and still print its report.
	text, err = output(exec.CommandContext(ctx, berth, "check", release, t.chart, "-n", actual.Namespace, "--snapshot", t.snapshotFile(), "-o", "json"))
	if unreadable := json.Unmarshal(text, &foretold); unreadable != nil {
		return actual, foretold, errors.Join(err, unreadable)
	}
	// Simulated nodes start every pod, so they cannot show what only a kubelet refuses.
	foretold.Findings = slices.DeleteFunc(foretold.Findings, func(f report.Finding) bool { return f.Severity == report.Error && f.Code.Stage() == "start" })
	foretold.Settle()
	return actual, foretold, os.WriteFile(t.reportFile(), text, 0o644)
}

func summary(r report.Report) string {
	var codes []string
	for _, f := range r.Findings {
		if code := string(f.Severity[:1]) + ":" + string(f.Code); f.Severity != report.Note && !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	return strings.Join(codes, " ")
}
