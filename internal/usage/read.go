package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

// Read returns, by day, workspace and part, the figures that the caller may see. Days with no use are left out.
// A page ends after its limit of parts, so that one with several currencies is never cut.
func (m *Meter) Read(ctx context.Context, caller authz.Caller, period Period, page db.Page) (db.List[DailyUse], error) {
	return m.read(ctx, caller, period, page.After, page.Fetch()-1)
}

func (m *Meter) read(ctx context.Context, caller authz.Caller, period Period, cursor string, limit int) (db.List[DailyUse], error) {
	r := reading{db: m.DB, caller: caller, Period: period, limit: limit}
	r.From, r.To = cmp.Or(r.From, db.Now().AddDate(0, 0, -30).Format(time.DateOnly)), cmp.Or(r.To, "9999-12-31")
	if r.Total {
		r.By = cmp.Or(r.By, ByWorkspace)
	}
	after, err := parseKey(cursor)
	if err == nil && r.Total {
		err = r.gather(ctx, r.From, r.To, after)
	} else if err == nil {
		err = r.gatherDays(ctx, after)
	}
	list := db.List[DailyUse]{Items: []DailyUse{}}
	if errors.Is(err, errFull) {
		list.Next, err = r.parts[len(r.parts)-1].String(), nil
	}
	for _, part := range r.parts {
		list.Items = append(list.Items, part.rows(r.By)...)
	}
	return list, err
}

// key is the order of the rows.
type key struct{ day, workspace, name string }

func (k key) String() string { return k.day + "/" + k.workspace + "/" + k.name }

func parseKey(cursor string) (key, error) {
	parts := strings.SplitN(cursor, "/", 3)
	switch {
	case cursor == "":
		return key{}, nil
	case len(parts) < 3:
		return key{}, fault.Invalid.Errorf("the page's start is not one that an earlier page gave")
	}
	return key{parts[0], parts[1], parts[2]}, nil
}

// reading is one page as it is put together.
type reading struct {
	Period
	db     *db.DB
	caller authz.Caller
	limit  int
	parts  []*part
}

var errFull = errors.New("the page is full")

// gatherDays asks for one day at a time, so that a page costs the same however long the period is.
func (r *reading) gatherDays(ctx context.Context, after key) error {
	for seen := ""; ; {
		day, err := db.Column[string](r.db.Row(ctx, `SELECT coalesce(min(day), '') FROM daily_use WHERE day >= $1`, max(r.From, after.day, dayAfter(seen))))
		if err != nil || day == "" || day > r.To {
			return err
		}
		if seen = day; day != after.day {
			after = key{}
		}
		if err := r.gather(ctx, day, day, after); err != nil {
			return err
		}
	}
}

func dayAfter(day string) string {
	parsed, _ := time.Parse(time.DateOnly, day) // No day is before all others.
	return parsed.AddDate(0, 0, 1).Format(time.DateOnly)
}

// gather sums some days. Hours without a price come apart by item, so that the items can be named.
func (r *reading) gather(ctx context.Context, from, to string, after key) error {
	name := cmp.Or(map[By]string{ByInstance: "instance", ByDeployer: "deployer", ByAccelerator: "accelerator"}[r.By], "CAST('' AS TEXT)")
	conditions, args := r.conditions(from, to, after)
	_, err := db.All(ctx, r.db, func(row db.Row) (done struct{}, _ error) {
		var s sum
		var at key
		if err := row.Scan(&at.workspace, &at.name, &s.Currency, &s.unpriced, &s.Day, &s.CPUHours, &s.MemoryGiBHours, &s.GPUHours, &s.Cost); err != nil {
			return done, err
		}
		if !r.Total {
			at.day = s.Day
		}
		return done, r.add(at, s)
	}, `SELECT workspace, `+name+`, currency, CASE WHEN price IS NOT NULL THEN '' WHEN accelerator = '' THEN resource ELSE accelerator END, min(day),
		sum(CASE WHEN resource = 'cpu' THEN hours ELSE 0 END), sum(CASE WHEN resource = 'memory' THEN hours ELSE 0 END),
		sum(CASE WHEN accelerator = '' THEN 0 ELSE hours END), sum(hours * price)
		FROM daily_use u WHERE `+conditions+` AND (workspace > $1 OR `+name+` > $2) GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4`, args...)
	return err
}

// conditions has only those that apply, so that the databases can use the table's key.
func (r *reading) conditions(from, to string, after key) (string, []any) {
	all, args := []string{`workspace >= $1`}, []any{after.workspace, after.name}
	add := func(condition, value string) {
		args = append(args, value)
		all = append(all, strings.ReplaceAll(condition, "?", fmt.Sprint("$", len(args))))
	}
	if from == to {
		add(`day = ?`, from)
	} else {
		add(`day >= ?`, from)
		add(`day <= ?`, to)
	}
	for _, only := range []string{r.Workspace, r.caller.Only} {
		if only != "" {
			add(`workspace = ?`, only)
		}
	}
	if !r.caller.Admin {
		// A member sees nothing of an earlier workspace that had the same name. Unknown hours have only their day to tell by.
		add(`workspace IN (SELECT workspace FROM members WHERE username = ?) AND EXISTS (SELECT 1 FROM workspaces w WHERE w.name = u.workspace
			AND (u.founded = w.created_at OR u.instance = 'Unknown') AND u.day >= substr(CAST(w.created_at AS TEXT), 1, 10))`, r.caller.Name)
	}
	return strings.Join(all, " AND "), args
}

func (r *reading) add(at key, s sum) error {
	if len(r.parts) == 0 || r.parts[len(r.parts)-1].key != at {
		if len(r.parts) >= r.limit && r.By != "" {
			return errFull
		}
		r.parts = append(r.parts, &part{key: at})
	}
	last := r.parts[len(r.parts)-1]
	last.sums = append(last.sums, s)
	return nil
}

// part is the use under one key.
type part struct {
	key
	sums []sum
}

// sum is the hours that cost in one currency, or those of one item that has no price.
type sum struct {
	DailyUse
	unpriced string
}

// rows has one for each currency, and what has no price goes with the first. Without by there is just one.
func (p *part) rows(by By) []DailyUse {
	priced := slices.DeleteFunc(slices.Clone(p.sums), func(s sum) bool { return s.Cost == nil })
	rows := []DailyUse{{}}
	if len(priced) == 1 || len(priced) > 1 && by != "" {
		rows = rows[:0]
		for _, s := range priced {
			rows = append(rows, DailyUse{Cost: s.Cost, Currency: s.Currency})
		}
	}
	for _, s := range p.sums {
		row := &rows[max(0, slices.IndexFunc(rows, func(u DailyUse) bool { return u.Currency == s.Currency }))]
		row.Day = min(cmp.Or(row.Day, s.Day), s.Day)
		row.CPUHours, row.MemoryGiBHours, row.GPUHours = row.CPUHours+s.CPUHours, row.MemoryGiBHours+s.MemoryGiBHours, row.GPUHours+s.GPUHours
		if s.Cost == nil {
			row.Unpriced = append(row.Unpriced, s.unpriced)
			slices.Sort(row.Unpriced)
		}
	}
	for i := range rows {
		switch rows[i].Workspace = p.workspace; by {
		case ByInstance:
			rows[i].Instance = p.name
		case ByDeployer:
			rows[i].Deployer = p.name
		case ByAccelerator:
			rows[i].Accelerator = p.name
		}
	}
	return rows
}
