// Package fix searches for a small change of values with which a failing release runs. Remedies only
// propose; a change counts once the release has been rendered and rehearsed with it.
package fix

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/parallel"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// trialBudget bounds the renders and rehearsals of one search, tracing aside.
const trialBudget = 32

// Trial is a release as it was rendered and rehearsed with one set of values.
type Trial struct {
	cause.Outcome
	Objects    []rehearse.Object
	Quota      []cause.QuotaUse
	Placements []cause.Placement
	// Restarts are the workloads whose running pods are replaced.
	Restarts []cause.Ref
}

// Problem is a failing release. Tracer's objects are those of Trial.
type Problem struct {
	*Trial
	Tracer    *trace.Tracer
	Snapshot  *snapshot.Snapshot
	Kinds     workload.Registry
	Namespace string
	// Try repeats the check with one more layer of values.
	Try func(layer map[string]any) (*Trial, error)
	// Given are the values that the user set, and Running the effective values of the running revision, if known.
	Given, Running map[string]any
	// Dropped are the running revision's values that the upgrade loses without being told to.
	Dropped   []tree.Change
	Misplaced []Misplaced
}

// Misplaced is a key that the chart never reads, and the one that was probably meant.
type Misplaced struct{ From, To tree.Path }

// Solution is what a search found.
type Solution struct {
	// Changes clear every error, or are empty. Outcome is the check with them.
	Changes     []tree.Change
	Description string
	Outcome     cause.Outcome
	// Advice holds, by index into the problem's causes, a change that was seen to clear that error.
	Advice map[int]string
}

// state is the release with some remedies applied.
type state struct {
	*Trial
	remedies []remedy
	// degrees keeps the stated degrees of parallelism in step with the remedies.
	degrees remedy
}

type search struct {
	Problem
	ctx   context.Context
	tried map[string]*Trial
	// visited holds the trials from which the search has gone on. Remedies that undo each other lead back to them.
	visited map[*Trial]bool
	advice  map[int]string
	// layouts are the degrees of parallelism that the release states.
	layouts []parallel.Layout
	err     error
}

// Search returns an error only if Try does, or if the context ends. It goes on from each trial at most once, so the budget bounds it.
func Search(ctx context.Context, problem Problem) (Solution, error) {
	s := &search{Problem: problem, ctx: ctx, tried: map[string]*Trial{}, visited: map[*Trial]bool{}, advice: map[int]string{}}
	s.layouts = parallel.Read(s.Kinds, s.Objects)
	start := state{Trial: problem.Trial}
	end, solved := s.solve(start)
	if !solved {
		return Solution{Advice: s.advice}, s.err
	}
	end = s.prune(end)
	s.advise(start, end, end.remedies)
	return Solution{Changes: changesOf(end.withDegrees(end.remedies, cause.Ref{})), Description: s.describe(end), Outcome: end.Outcome, Advice: s.advice}, s.err
}

// ended reports whether a trial has failed or the context is over.
func (s *search) ended() bool {
	s.err = cmp.Or(s.err, s.ctx.Err())
	return s.err != nil
}

// solve takes on the first error that has remedies, depth first. Causes that hid behind it come next.
func (s *search) solve(from state) (state, bool) {
	failures := cause.Failures(from.Causes)
	runs := len(failures) == 0
	if s.visited[from.Trial] {
		return from, runs
	}
	s.visited[from.Trial] = true
	if runs {
		failures = racesOf(from.Trial) // It runs with luck; without would be better.
	}
	slices.SortStableFunc(failures, func(a, b cause.Cause) int { return searchOrder(a, from.Trial) - searchOrder(b, from.Trial) })
	for i, failure := range failures {
		proposed := false
		for remedy := range s.remedies(from, failure) {
			next, ok := s.step(from, failure, s.batchWithSimilar(from, remedy, failures[i:]))
			if proposed = true; !ok {
				continue
			}
			if end, solved := s.solve(next); solved {
				return end, true
			}
			if findSame(failure, next.Trial) == nil && noNewError(from, next) && !slices.ContainsFunc(failuresAndRaces(next.Trial), isShortage) {
				break // What is left does not depend on how this one was cleared.
			}
		}
		if proposed {
			break
		}
	}
	return from, runs
}

// batchWithSimilar adds the same kind of remedy for each other object with the same failure, which spares a trial for each.
func (s *search) batchWithSimilar(from state, first remedy, failures []cause.Cause) []remedy {
	batch := []remedy{first}
	for _, other := range failures[1:] {
		if s.ended() {
			break
		}
		if other.Code() != failures[0].Code() || slices.ContainsFunc(batch, func(r remedy) bool { return r.object == other.Object }) {
			continue
		}
		if similar := s.proposals(from, other, first.kind); len(similar) > 0 && !clashes(similar[0], batch) {
			batch = append(batch, similar[0])
		}
	}
	return batch
}

// step tries the batch, or else only its first remedy, and reports whether that did anything for the failure.
func (s *search) step(from state, failure cause.Cause, batch []remedy) (state, bool) {
	next, ok := s.apply(slices.Concat(from.remedies, batch))
	if next.Trial != nil && hasCode(next.Causes, "values/schema") {
		next, ok = s.apply(slices.Concat(from.remedies, s.inWholeUnits(batch)))
	}
	if ok && progressed(failure, next.Trial) {
		s.advise(from, next, next.remedies[len(from.remedies):])
		return next, true
	}
	if len(batch) > 1 && !ok {
		return s.step(from, failure, batch[:1])
	}
	return next, false
}

// apply reports false if the remedies cannot be tried, or take away what a fix must keep.
func (s *search) apply(remedies []remedy) (state, bool) {
	next := state{Trial: s.try(remedies), remedies: remedies}
	if next.Trial == nil || !s.keepsWhatMatters(next) {
		return next, false
	}
	behind := s.outOfStep(next.Trial)
	if len(behind) == 0 {
		return next, true
	}
	var ok bool
	if next.degrees, ok = s.followDegrees(behind); !ok {
		return next, false
	}
	next.Trial = s.try(next.withDegrees(remedies, cause.Ref{}))
	return next, next.Trial != nil && s.keepsWhatMatters(next) && len(s.outOfStep(next.Trial)) == 0
}

// try is nil once the search has ended, or the budget is spent.
func (s *search) try(remedies []remedy) *Trial {
	layer := tree.Layer(s.Tracer.Values, changesOf(remedies))
	key, err := json.Marshal(layer)
	if err != nil || s.ended() {
		return nil
	}
	if s.tried[string(key)] == nil && len(s.tried) < trialBudget {
		var trial *Trial
		if trial, s.err = s.Try(layer); s.err != nil {
			return nil
		}
		s.tried[string(key)] = trial
	}
	return s.tried[string(key)]
}

func (s *search) keepsWhatMatters(next state) bool {
	var toggled []rehearse.Object
	for _, r := range next.remedies {
		toggled = append(toggled, r.toggles...)
	}
	return keepsWhatMatters(s.Kinds, without(s.Objects, toggled), without(next.Objects, toggled)) && !losesMoreData(s.Trial, next.Trial)
}

// prune drops the remedies that later ones made needless.
func (s *search) prune(end state) state {
	for i := len(end.remedies) - 2; i >= 0 && !s.ended(); i-- {
		if !slices.ContainsFunc(end.remedies[i+1:], func(r remedy) bool { return r.supersedes && r.kind != end.remedies[i].kind }) {
			continue
		}
		fewer, ok := s.apply(slices.Delete(slices.Clone(end.remedies), i, i+1))
		if ok && len(failuresAndRaces(fewer.Trial)) == 0 {
			end = fewer
		}
	}
	return end
}

// advise notes the remedies against each original error that they were the first to clear.
func (s *search) advise(before, after state, remedies []remedy) {
	for i, failure := range s.Causes {
		if s.ended() {
			return
		}
		cleared := failure.Fails() && findSame(failure, before.Trial) != nil && findSame(failure, after.Trial) == nil
		if solved := len(cause.Failures(after.Causes)) == 0; cleared && (s.advice[i] == "" || solved && len(remedies) == 1) && noNewError(before, after) {
			s.advice[i] = s.action(after.withDegrees(meantFor(failure, remedies), failure.Object))
			if groups := s.groupCosts(after); len(groups) > 0 {
				s.advice[i] += " (" + strings.Join(groups, "; ") + ")"
			}
		}
	}
}

// meantFor are the remedies that were proposed for the failure's object, or else all.
func meantFor(failure cause.Cause, remedies []remedy) []remedy {
	own := slices.DeleteFunc(slices.Clone(remedies), func(r remedy) bool { return r.object != failure.Object })
	if len(own) == 0 {
		return remedies
	}
	return own
}
