package line

import (
	"context"
	"slices"
	"time"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/room"
)

const (
	// forecastLifetime is how long readers share a forecast of a line that nobody has joined or left.
	forecastLifetime = time.Second
	// maxForecastAge is that for a cluster on which nothing has changed either.
	maxForecastAge = 10 * time.Second
	// patience is how long a reader waits for a cluster before it takes what was seen last.
	patience = 2 * time.Second
)

// forecast is where each entry of a line stands. It has no standings if the cluster has never been seen.
type forecast struct {
	*roll
	standings []room.Standing
	seen      *sight
	expiries  []room.Expiry
	// confirmedAt is when it was last found to hold.
	madeAt, confirmedAt time.Time
}

// forecast asks the database for the line every time, so that every replica gives the same positions.
func (c *cluster) forecast(ctx context.Context) (forecast, error) {
	select {
	case c.forecasting <- struct{}{}:
		defer func() { <-c.forecasting }()
	case <-ctx.Done():
		return forecast{}, ctx.Err()
	}
	current, err := c.roll(ctx)
	if err != nil {
		return forecast{}, err
	}
	last := c.lastForecast
	sameLine := last.roll != nil && last.version == current.version
	if sameLine && time.Since(last.confirmedAt) < forecastLifetime {
		return last, nil
	}
	next := forecast{roll: current, madeAt: time.Now()}
	if next.expiries, err = c.expiries(ctx); err != nil {
		return forecast{}, err
	}
	switch next.seen = c.glance(ctx); {
	case next.seen == nil:
	case sameLine && next.seen.same(last.seen) && slices.EqualFunc(next.expiries, last.expiries, sameExpiry) && time.Since(last.madeAt) < maxForecastAge:
		next = last
	default:
		next.standings = room.Forecast(next.seen.Cluster, current.wants, next.expiries)
	}
	next.confirmedAt = time.Now()
	c.lastForecast = next
	return next, nil
}

func sameExpiry(a, b room.Expiry) bool {
	return a.Namespace == b.Namespace && a.Release == b.Release && a.At.Equal(b.At)
}

func (c *cluster) glance(ctx context.Context) *sight {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if seen, err := c.look(ctx); err == nil {
		return seen
	}
	return c.lastSight.Load()
}

func (f forecast) wait(place int) *report.Wait {
	if f.standings == nil {
		return &report.Wait{Position: place + 1, Description: "in line, but Berth cannot see its cluster at present", Short: []report.WaitShort{}}
	}
	return f.standings[place].Wait()
}

// Fill tells an instance's waiting operation where it stands. It fails no answer: a request may have been accepted by then.
func (l *Lines) Fill(ctx context.Context, i *instance.Instance) {
	if i.Operation.State != instance.Waiting {
		return
	}
	// It may have left the line since it was read.
	i.Operation.Position = i.Position
	f, err := l.of(i.Cluster).forecast(ctx)
	if err != nil {
		l.Log.Warn("could not read the line", "cluster", i.Cluster, "error", err)
		return
	}
	if place, inLine := f.index[i.Operation.ID]; inLine {
		i.Stand(f.wait(place), f.entries[place].GivesUpAt)
	}
}

// FillPositions is Fill for a list.
func (l *Lines) FillPositions(ctx context.Context, list []instance.InstanceSummary) error {
	forecasts := map[string]forecast{}
	for n := range list {
		i := &list[n]
		if !i.Waits() {
			continue
		}
		f, known := forecasts[i.Cluster]
		if !known {
			var err error
			if f, err = l.of(i.Cluster).forecast(ctx); err != nil {
				return err
			}
			forecasts[i.Cluster] = f
		}
		if place := slices.IndexFunc(f.entries, func(e *Entry) bool { return e.Name == i.Name && e.Workspace == i.Workspace }); place >= 0 {
			i.Position = f.wait(place).Position
		}
	}
	return nil
}
