package health

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/instance"
)

// tracked is all that a replica holds of one instance, under its binding's lock.
type tracked struct {
	row   instance.Record
	notes notes
	// unsaved says that the notes have an outline or a sighting that the database may lack.
	unsaved bool

	facts *facts
	uses  []*clustercache.Watch
	// outdated says that something has changed since the facts were gathered, most lately at changedAt.
	outdated  bool
	changedAt time.Time
	// unreadSince is when the facts began to be unread.
	unreadSince time.Time
	declared    []declared
	// readAfter has the records that are being read, or that could not be: each with the time to try again.
	readAfter map[types.UID]time.Time

	// untold are the changes that subscribers must hear of again once the watches are current.
	untold Part
	spell  spell
}

func (t *tracked) keep(f *facts, uses []*clustercache.Watch) {
	if f.unread && (t.facts == nil || !t.facts.unread) {
		t.unreadSince = time.Now()
	}
	t.facts, t.uses, t.outdated = f, uses, f.unread || f.provisional
}

// stalledSince is called while the earlier facts are still kept.
func (t *tracked) stalledSince(object ref) time.Time {
	if t.facts != nil {
		for _, w := range t.facts.workloads {
			if w.ref == object && w.phase == stalled {
				return w.since
			}
		}
	}
	return t.changedAt
}

// saw takes what this replica's own watches show, which comes in order.
func (t *tracked) saw(object ref, s sighting) {
	known := t.notes.Sightings[object.key()]
	if s.UID == known.UID {
		s.PodsAt, s.DoneAt = max(s.PodsAt, known.PodsAt), max(s.DoneAt, known.DoneAt)
		if s.Run = known.Run; s.Ending == "" && known.Ending != "" {
			s.Run++
		}
	}
	if s.UID != known.UID || s.supersedes(known) {
		t.notes.Sightings, t.unsaved = with(t.notes.Sightings, object.key(), s), true
	}
}

// with copies, since the notes are also read outside the binding's lock.
func with[K comparable, V any](all map[K]V, key K, value V) map[K]V {
	changed := make(map[K]V, len(all)+1)
	maps.Copy(changed, all)
	changed[key] = value
	return changed
}
