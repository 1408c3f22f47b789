package health

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
)

// notes are what health keeps of an instance in the database: what the cluster does not remember, or tells only at a
// cost. They hold kinds, names and counts, so they are not encrypted. Their JSON is a stored format.
type notes struct {
	// Outlines are under the UID of their record: those of the last revision and of the deployed one.
	Outlines      map[types.UID]*outline  `json:"outlines,omitempty"`
	Sightings     map[string]sighting     `json:"sightings,omitempty"`
	Interruptions map[string]interruption `json:"interruptions,omitempty"`
	// State is the last one that was not on the way to another, for a replica that starts while the cluster is away.
	State   instance.HealthState `json:"state,omitempty"`
	StateAt time.Time            `json:"stateAt,omitzero"`
	announced
	toldInterruptions
	// inheritedAt is when Berth began to derive health, for an instance that is older than that.
	inheritedAt *time.Time
}

// merge takes up what is stored, and reports whether that has anything to add to the facts.
func (n *notes) merge(stored notes) (changed bool) {
	n.State, n.StateAt, n.announced, n.inheritedAt = stored.State, stored.StateAt, stored.announced, stored.inheritedAt
	n.toldInterruptions = stored.toldInterruptions
	for record, outline := range stored.Outlines {
		if n.Outlines[record] == nil {
			n.Outlines, changed = with(n.Outlines, record, outline), true
		}
	}
	for object, seen := range stored.Sightings {
		if seen.supersedes(n.Sightings[object]) {
			n.Sightings, changed = with(n.Sightings, object, seen), true
		}
	}
	for object, known := range stored.Interruptions {
		if known.supersedes(n.Interruptions[object]) {
			n.Interruptions, changed = with(n.Interruptions, object, known), true
		}
	}
	return changed
}

// pruned has only the sightings and interruptions of declared objects.
func (n notes) pruned(objects []declared) notes {
	all, interrupted := n.Sightings, n.Interruptions
	n.Sightings, n.Interruptions = nil, nil
	for _, d := range objects {
		if seen, found := all[d.key()]; found {
			n.Sightings = with(n.Sightings, d.key(), seen)
		}
		if known, found := interrupted[d.key()]; found {
			n.Interruptions = with(n.Interruptions, d.key(), known)
		}
	}
	return n
}

// notebook is the table of notes.
type notebook struct{ db *db.DB }

// read gives the notes of the instances for which an SQL condition holds, by their ID.
func (b notebook) read(ctx context.Context, condition string, args ...any) (map[string]notes, error) {
	all := map[string]notes{}
	_, err := db.All(ctx, b.db, func(row db.Row) (id string, err error) {
		var n notes
		err = row.Scan(&id, db.JSON{V: &n}, &n.inheritedAt)
		all[id] = n
		return id, err
	}, `SELECT instance, notes, inherited_at FROM instance_health JOIN instances ON id = instance WHERE `+condition, args...)
	return all, err
}

func (b notebook) write(ctx context.Context, id string, n notes) error {
	_, err := b.db.Exec(ctx, `INSERT INTO instance_health (instance, notes) VALUES ($1, $2) ON CONFLICT (instance) DO UPDATE SET notes = excluded.notes`, id, db.JSON{V: n})
	return err
}
