package check

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/wording"
)

// Want is what the release would wait for. It is nil unless the release fails, and waiting could end every error.
func (r *Result) Want() *room.Want {
	if r.Report.Wait == nil {
		return nil
	}
	return r.want
}

// offerWait gives a release that lacks only room its place in line.
func (c *checker) offerWait(ctx context.Context, a *attempt) error {
	if c.Line == nil || !slices.ContainsFunc(a.Causes, lacksRoom) {
		return nil
	}
	fitted, err := c.withRoom(ctx, a)
	if err != nil || fitted == nil {
		return err
	}
	want := room.Measure(fitted.Demand(ctx), c.upgrades())
	present, err := c.presentRoom(ctx, a.snapshot)
	if err != nil {
		return err
	}
	var expiries []room.Expiry
	if !c.NoFix {
		if expiries, err = c.Line.Expiries(ctx); err != nil {
			return err
		}
	}
	want.Tight = !onlyBehind(a) && room.MayFit(present, want)
	a.want, a.standing = &want, room.Forecast(present, append(c.line.ahead, want), expiries)[len(c.line.ahead)].Standing
	return nil
}

// withRoom is the rehearsal in which the release has all the room that waiting could give it, or nil if it fails even then.
func (c *checker) withRoom(ctx context.Context, a *attempt) (*rehearse.Result, error) {
	emptied, rehearsed := a.rehearsed.Emptied()
	if !rehearsed {
		return nil, nil
	}
	release := a.release
	release.Mutate = c.mutations.Apply
	_, played, err := emptied.Apply(ctx, release)
	if err != nil {
		return nil, err
	}
	a.emptied = played
	failures := cause.Failures(a.Causes)
	// The cluster has overruled some of what a rehearsal finds.
	played.Causes = slices.DeleteFunc(played.Causes, func(found cause.Cause) bool { return found.In(cause.Failures(a.foreseen)) && !found.In(failures) })
	switch lasting := cause.Failures(played.Causes); {
	case len(lasting) > 0 && onlyBehind(a):
		return a.rehearsed, nil // It runs only as the cluster is now.
	case len(lasting) > 0:
		a.noteLasting(lasting)
		return nil, nil
	}
	// What Helm, a registry or the cluster itself has refused does not show in a rehearsal.
	if slices.ContainsFunc(failures, func(found cause.Cause) bool { return !lacksRoom(found) && !found.In(a.foreseen) }) {
		return nil, nil
	}
	hidden := slices.Concat(played.Causes, c.replacedPasswords(a, played.Claims), c.images.Judge(ctx, a.snapshot, played.Starts).Causes)
	for _, found := range hidden {
		if (found.Fails() || len(found.ClaimsAtStake()) > 0) && !found.In(a.Causes) {
			if a.Add(found); found.Fails() {
				played = nil
			}
		}
	}
	return played, nil
}

func onlyBehind(a *attempt) bool {
	return !slices.ContainsFunc(a.Causes, func(found cause.Cause) bool {
		_, behind := found.Rule.(cause.BehindInLine)
		return found.Fails() && !behind
	})
}

// noteLasting says why waiting would not help, where an error reads as if others held the room and nothing else says so.
func (a *attempt) noteLasting(lasting []cause.Cause) {
	lasting = slices.DeleteFunc(lasting, func(found cause.Cause) bool { return !lacksRoom(found) && found.In(a.Causes) })
	for i, found := range a.Causes {
		// A quota's finding has the whole bound beside what is needed.
		plain := !found.Transient && (len(found.Shortfalls) == 0 || found.InStage("quota") && found.In(lasting))
		if !lacksRoom(found) || plain || len(lasting) == 0 {
			continue
		}
		own := slices.IndexFunc(lasting, func(other cause.Cause) bool { return other.Object == found.Object })
		a.Causes[i] = found.With(cause.Note{Topic: cause.WaitingInVain, Cause: &lasting[max(0, own)]})
	}
}

// waiting is how the release can wait, if it can.
func (c *checker) waiting(a *attempt) wording.Waiting {
	switch {
	case a.want == nil:
		return wording.WaitsInVain
	case c.Resume:
		return wording.WaitsToResume
	case c.RollbackTo > 0:
		return wording.TriesAgain
	}
	return wording.WaitsToDeploy
}
