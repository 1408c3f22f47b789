package idle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
)

// state is a row of gpu_use.
type state struct {
	instance.Reading
	evidence
}

// evidence is the part that no summary shows. Its JSON is a stored format.
type evidence struct {
	Resources map[string]Amount `json:"resources,omitempty"`
	// Basis names the operation, the revision and the pods that Since and Through are true of.
	Basis string `json:"basis,omitempty"`
	// All cards were measured as idle from Since to Through. These outlast a reading without data, which a later one may make up for.
	Since   time.Time `json:"since,omitzero"`
	Through time.Time `json:"through,omitzero"`
	// Limit is the one under which a stop was announced.
	Limit time.Duration `json:"limit,omitempty"`
}

// Amount is in cards. What is neither idle nor unmeasured is in use.
type Amount struct {
	Held       float64 `json:"held"`
	Idle       float64 `json:"idle"`
	Unmeasured float64 `json:"unmeasured"`
}

// Cards are what one instance holds by one resource.
type Cards struct {
	Workspace, Instance, Resource string
	Amount
}

// Cards lists what a cluster's instances held at its latest reading. It asks only the database.
func (m *Monitor) Cards(ctx context.Context, cluster string) (all []Cards, _ error) {
	rows, err := m.rows(ctx, `i.cluster = $1 ORDER BY i.workspace, i.name`, cluster)
	for _, row := range rows {
		for _, resource := range slices.Sorted(maps.Keys(row.Resources)) {
			amount := row.Resources[resource]
			if time.Since(row.At) > instance.ReadingLife {
				amount.Idle, amount.Unmeasured = 0, amount.Held
			}
			all = append(all, Cards{Workspace: row.ref.Workspace, Instance: row.ref.Name, Resource: resource, Amount: amount})
		}
	}
	return all, err
}

type row struct {
	id  string
	ref instance.Ref
	state
}

func (m *Monitor) rows(ctx context.Context, condition string, args ...any) ([]row, error) {
	return db.All(ctx, m.DB, func(from db.Row) (r row, err error) {
		err = from.Scan(&r.id, &r.ref.Workspace, &r.ref.Name, db.JSON{V: &r.Reading}, db.JSON{V: &r.evidence})
		return r, err
	}, `SELECT i.id, i.workspace, i.name, u.shown, u.evidence FROM gpu_use u JOIN instances i ON i.id = u.instance WHERE `+condition, args...)
}

// current reads an instance afresh. Its state is zero if it has no row.
func (m *Monitor) current(ctx context.Context, ref instance.Ref) (instance.Record, state, error) {
	r, missing := m.Instances.Find(ctx, ref)
	rows, err := m.rows(ctx, `i.id = $1`, r.ID)
	if len(rows) == 0 {
		return r, state{}, cmp.Or(missing, err)
	}
	return r, rows[0].state, err
}

func (m *Monitor) save(ctx context.Context, r instance.Record, s state) (err error) {
	if s.Held == 0 && s.KeptUntil == nil && s.StoppedBy == "" {
		_, err = m.DB.Exec(ctx, `DELETE FROM gpu_use WHERE instance = $1`, r.ID)
		return err
	}
	_, err = m.DB.Exec(ctx, `INSERT INTO gpu_use (instance, shown, evidence) VALUES ($1, $2, $3) ON CONFLICT (instance) DO UPDATE SET shown = $2, evidence = $3`,
		r.ID, db.JSON{V: s.Reading}, db.JSON{V: s.evidence})
	return err
}
