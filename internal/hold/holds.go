// Package hold keeps what the operations in flight will take of their clusters, so that checks count it before the clusters do.
package hold

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

const (
	// releasedHoldLifetime outlasts any check that began while the hold was in force.
	releasedHoldLifetime = 10 * time.Minute
	// rowsAtOnce keeps a statement within the databases' limits on parameters.
	rowsAtOnce = 500
	// kept and surge are the numbers, among a hold's pods, of its Kept and its Surge.
	kept, surge = -1, -2
)

// Holds is the tables of holds.
type Holds struct{ DB *db.DB }

// Hold is what one operation holds.
type Hold struct {
	held.Hold
	Hosts []string
}

// Locked is a transaction in which no other hold is added to a cluster, on any replica.
func (s Holds) Locked(ctx context.Context, cluster string, fn func(context.Context) error) error {
	return s.DB.Locked(ctx, "holds/"+cluster, fn)
}

// Insert belongs in the transaction that accepts the operation, which must be Locked.
func (s Holds) Insert(ctx context.Context, operation, cluster string, h Hold) error {
	turn, err := db.Column[int64](s.DB.Row(ctx, `INSERT INTO hold_turns (cluster, turn, newest) VALUES ($1, 1, 1)
		ON CONFLICT (cluster) DO UPDATE SET turn = hold_turns.turn + 1, newest = hold_turns.turn + 1 RETURNING turn`, cluster))
	if err != nil {
		return err
	}
	pods, nodes := h.podRows()
	for _, table := range []struct {
		columns string
		rows    [][]any
	}{
		{"holds (operation, cluster, namespace, release_name, turn, waited)", [][]any{{cluster, h.Namespace, h.Release, turn, h.Waited}}},
		{"held_quotas (operation, quota, resource, passing, amount)", append(quotaRows(h.Quota, false), quotaRows(h.PassingQuota, true)...)},
		{"held_pods (operation, number, pods, priority, placement, early)", pods},
		{"held_nodes (operation, number, node, resource, amount)", nodes},
		{"held_owners (operation, kind, name, role)", h.ownerRows()},
		{"held_hosts (operation, host)", h.hostRows()},
	} {
		if err := s.insertRows(ctx, table.columns, operation, table.rows); err != nil {
			return err
		}
	}
	return nil
}

func quotaRows(quota held.Quota, passing bool) (rows [][]any) {
	for key, amount := range quota {
		rows = append(rows, []any{key.Quota, string(key.Resource), passing, amount})
	}
	return rows
}

func (h Hold) podRows() (pods, nodes [][]any) {
	for number, group := range h.Pods {
		pods = append(pods, []any{number, group.Count, group.Priority, group.Placement, group.Early})
		for name, each := range group.Each {
			nodes = append(nodes, []any{number, group.Node, string(name), each * int64(group.Count)})
		}
	}
	for number, amounts := range map[int]held.Amounts{kept: h.Kept, surge: h.Surge} {
		for name, amount := range amounts {
			nodes = append(nodes, []any{number, "", string(name), amount})
		}
	}
	return pods, nodes
}

func (h Hold) ownerRows() (rows [][]any) {
	for _, owner := range h.Owners {
		rows = append(rows, []any{owner.Kind, owner.Name, string(owner.Role)})
	}
	return rows
}

func (h Hold) hostRows() (rows [][]any) {
	for _, host := range slices.Compact(slices.Sorted(slices.Values(h.Hosts))) {
		rows = append(rows, []any{host})
	}
	return rows
}

// insertRows gives each row the operation as its first column.
func (s Holds) insertRows(ctx context.Context, columns, operation string, rows [][]any) error {
	for chunk := range slices.Chunk(rows, rowsAtOnce) {
		args, tuples := []any{operation}, make([]string, len(chunk))
		for i, row := range chunk {
			for _, cell := range row {
				args = append(args, cell)
				tuples[i] += fmt.Sprint(", $", len(args))
			}
			tuples[i] = "($1" + tuples[i] + ")"
		}
		if _, err := s.DB.Exec(ctx, "INSERT INTO "+columns+" VALUES "+strings.Join(tuples, ", "), args...); err != nil {
			return err
		}
	}
	return nil
}

// NextTurn numbers something else that happens on a cluster, in a transaction that is Locked.
func (s Holds) NextTurn(ctx context.Context, cluster string) (int64, error) {
	return db.Column[int64](s.DB.Row(ctx, `INSERT INTO hold_turns (cluster, turn, newest) VALUES ($1, 1, 0)
		ON CONFLICT (cluster) DO UPDATE SET turn = hold_turns.turn + 1 RETURNING turn`, cluster))
}

// Release belongs in the transaction that ends the operation. No request that begins later counts the hold.
func (s Holds) Release(ctx context.Context, operation string) error {
	return s.DB.Tx(ctx, func(ctx context.Context) error {
		if rows, err := s.DB.Exec(ctx, `UPDATE hold_turns SET turn = turn + 1 WHERE cluster = (SELECT cluster FROM holds WHERE operation = $1)`, operation); rows == 0 || err != nil {
			return err
		}
		_, err := s.DB.Exec(ctx, `UPDATE holds SET released = (SELECT turn FROM hold_turns WHERE cluster = holds.cluster), released_at = $2 WHERE operation = $1`, operation, db.Now())
		return err
	})
}

// Tidy deletes the holds that no check can need any more.
func (s Holds) Tidy(ctx context.Context) error {
	_, err := s.DB.Exec(ctx, `DELETE FROM holds WHERE released_at < $1`, db.Now().Add(-releasedHoldLifetime))
	return err
}
