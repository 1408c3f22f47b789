package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/berth-sh/berth/internal/check/dryrun"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

// playLive sends the objects while it rehearses, then the pods that the rehearsal made. If webhooks
// change those, it rehearses again with the change.
func (c *checker) playLive(ctx context.Context, a *attempt, plan dryrun.Plan) error {
	var objects, pods dryrun.Result
	var played *rehearse.Result
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		objects, err = c.live.Objects(groupCtx, plan)
		return err
	})
	group.Go(func() (err error) {
		if played, err = c.rehearse(groupCtx, a, nil); err != nil {
			return err
		}
		if pods, err = c.live.Pods(groupCtx, plan, played.Pods); err != nil || len(pods.Mutations) == 0 {
			return err
		}
		c.mutations = pods.Mutations
		played, err = c.rehearse(groupCtx, a, c.mutations.Apply)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	partial := objects.Partial || pods.Partial
	if !partial {
		played.Unchecked = slices.DeleteFunc(played.Unchecked, answeredByDryRuns)
	}
	played.Findings = slices.DeleteFunc(played.Findings, func(f report.Finding) bool {
		return guessesThePortRange(f) && slices.Contains(objects.Accepted, *f.Object)
	})
	all := &report.Report{Findings: played.Findings, Unchecked: played.Unchecked}
	addAnswers(ctx, all, objects)
	addAnswers(ctx, all, pods)
	if partial {
		all.Skip(unasked(plan, played.Pods)...)
	}
	played.Findings, played.Unchecked = all.Findings, all.Unchecked
	c.record(a, c.convert(a, played))
	return ctx.Err()
}

// answeredByDryRuns is true of the policies that a tenant may not read, and that judge its dry runs all the same.
func answeredByDryRuns(gap report.Unchecked) bool {
	return strings.Contains(gap.What, "admissionpolic")
}

// guessesThePortRange is true of a finding that assumes the default range, which a cluster can change and does not tell.
func guessesThePortRange(f report.Finding) bool {
	return f.Object != nil && strings.Contains(fmt.Sprint(f.Message, f.Notes), "outside the range of node ports")
}

func unasked(plan dryrun.Plan, pods []rehearse.Pod) []report.Unchecked {
	const why = "a dry run cannot send what you may not create, or what needs a namespace, kind or account that does not exist yet"
	if !plan.KnowsWebhooks() {
		return []report.Unchecked{{What: "admission webhooks", Why: why}}
	}
	return plan.Unasked(pods, why)
}

// addAnswers adds what the cluster said, less what repeats an error that the rehearsal found.
func addAnswers(ctx context.Context, r *report.Report, answers dryrun.Result) {
	for _, answer := range answers.Findings {
		if ctx.Err() == nil && !repeats(r, answer) {
			r.Add(answer)
		}
	}
	for _, doubt := range answers.Doubts {
		// An object with an error is expected to be refused, in whatever words.
		if ctx.Err() != nil || slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.Error && sameObject(f, doubt.Finding) }) {
			continue
		}
		r.Add(doubt.Finding)
		r.Skip(doubt.Gap)
	}
	r.Skip(answers.Unchecked...)
	for _, mutation := range answers.Mutations {
		if len(mutation.Injected) > 0 {
			r.Add(report.Finding{
				Code: "api/injected-container", Severity: report.Note, Object: &mutation.Workload,
				Message: fmt.Sprintf("the cluster adds %s to the pods of %s, and the check counts that", strings.Join(mutation.Injected, ", "), mutation.Workload),
			})
		}
	}
}

func repeats(r *report.Report, answer report.Finding) bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
		return sameObject(f, answer) && (f.Severity == report.Error || f.Severity == answer.Severity) && (f.Code == answer.Code || restates(answer, f))
	})
}

func sameObject(a, b report.Finding) bool {
	return a.Object != nil && b.Object != nil && *a.Object == *b.Object
}

func restates(answer, known report.Finding) bool {
	modelled := answer.Code == "api/cluster-refused" || answer.Code == "security/cluster-denied"
	if known.Code == "upgrade/immutable-field" && answer.Code == "security/webhook-denied" {
		return strings.Contains(fmt.Sprint(answer.Notes), "field is immutable") // An operator's webhook, whose rule Berth knows.
	}
	// Berth's own policies refuse an accelerator that was not granted.
	return modelled && known.Code.Stage() == answer.Code.Stage() || answer.Code == "security/cluster-denied" && known.Code == "quota/not-granted"
}
