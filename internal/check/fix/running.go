package fix

import (
	"fmt"
	"slices"

	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/volume"
)

// keepRunningValues puts back the values that lead to a field which cannot change, or which someone
// else has set: to those of the running revision, or else to what the live object holds.
func (at site) keepRunningValues() []remedy {
	if !at.fault.InStage("upgrade") {
		return nil
	}
	e := at.edit()
	for _, link := range at.sources() {
		before, existed := link.Value.Get(at.Running)
		if now, _ := link.Value.Get(at.Tracer.Values); existed && !sameValue(before, now) {
			e.add(link.Value, before)
		}
	}
	cost := fmt.Sprintf("%s stays as it is there, so that part of the upgrade is not made", at.subject)
	return append(e.remedy(cost), at.matchLive().remedy(cost)...)
}

func (at site) matchLive() *edit {
	e := at.edit()
	live := at.Snapshot.Get(at.kind(), at.Namespace, at.GetName())
	if live == nil || at.kind() == volume.Secret {
		return e
	}
	for _, link := range at.sources() {
		held, _ := link.Field.Path.Get(live.Object)
		if snapshot.IsPlaceholder(tree.Text(held)) || conceal.MayHoldPassword(link.Field.Path) {
			continue
		}
		if link.Flow == trace.Copied && tree.IsScalar(held) && tree.Text(held) != tree.Text(at.get(link.Field)) {
			e.add(link.Value, held)
		}
	}
	return e
}

// restoreDropped gives again the earlier values whose loss leads to the error.
func (at site) restoreDropped() []remedy {
	if len(at.Dropped) == 0 {
		return nil
	}
	sources := at.sources()
	lost := slices.DeleteFunc(slices.Clone(at.Dropped), func(c tree.Change) bool {
		return !slices.ContainsFunc(sources, func(link trace.Link) bool { return link.Value.HasPrefix(c.Path) })
	})
	return []remedy{giveAgain(lost), giveAgain(at.Dropped)}
}

func giveAgain(dropped []tree.Change) remedy {
	return remedy{changes: dropped, action: "give " + pathsOf(dropped) + " again, which this upgrade would drop", sweeping: true, restores: true}
}
