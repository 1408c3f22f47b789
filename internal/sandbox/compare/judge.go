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
	text, err = output(exec.CommandContext(ctx, berth, "check", release, t.chart, "-n", actual.Namespace, "--snapshot", t.snapshotFile(), "-o", "json"))
	foretold, unreadable := withoutStart(text)
	if unreadable != nil {
		return actual, foretold, errors.Join(err, unreadable)
	}
	if err := os.WriteFile(t.reportFile(), text, 0o644); err != nil {
		return actual, foretold, err
	}
	// A snapshot is of one namespace. Of a chart that writes to others, only the live check can tell.
	if live, err := os.ReadFile(t.liveFile()); err == nil && foretold.Verdict == report.Unknown {
		foretold, err = withoutStart(live)
		return actual, foretold, err
	}
	return actual, foretold, nil
}

// withoutStart reads a report as simulated nodes would show it: they start every pod.
func withoutStart(text []byte) (r report.Report, err error) {
	err = json.Unmarshal(text, &r)
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.Error && f.Code.Stage() == "start" })
	r.Settle()
	return r, err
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
