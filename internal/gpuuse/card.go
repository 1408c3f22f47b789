package gpuuse

import (
	"slices"
	"time"
)

const (
	// idleBelow is above the noise of an idle card's engine, and below one short request between two samples.
	idleBelow = 0.001
	// recentSamples are those that make the present use: about a minute's at the usual pace.
	recentSamples = 5

	// A card may miss one scrape, and not two, within these bounds.
	shortestGap, longestGap = 10 * time.Second, 150 * time.Second
)

// card has a series for each metric, each scrape and each pod that has held it. The highest always counts: where the exporter
// divides a shared card's use among pods, it gives 0 for a pod whose processes it cannot find.
type card struct {
	cardID
	series []*series
	// maxGap is the longest time without a sample that is no break.
	maxGap time.Duration
	// holders counts the pods that are known to be on it.
	holders int
}

func maxGapOf(s *series) time.Duration {
	var steps []time.Duration
	for i := 1; i < len(s.samples); i++ {
		steps = append(steps, s.samples[i].at.Sub(s.samples[i-1].at))
	}
	if len(steps) == 0 {
		return longestGap
	}
	slices.Sort(steps)
	return min(max(steps[(len(steps)-1)/2]*5/2, shortestGap), longestGap)
}

// present is a card's use now.
type present struct {
	use  float64
	idle bool
	// through is the time of its latest sample, and zero if it has no current one.
	through time.Time
}

// presentSince leaves out the samples of whoever held the card before start.
func (c *card) presentSince(start, now time.Time) present {
	p := present{idle: true}
	for _, s := range c.series {
		if !s.isCurrent(now) || !s.last().After(start) {
			continue
		}
		recent := slices.DeleteFunc(slices.Clone(s.samples[max(0, len(s.samples)-recentSamples):]), func(one sample) bool { return !one.at.After(start) })
		sum := 0.0
		for _, one := range recent {
			sum, p.idle = sum+one.use, p.idle && one.use < idleBelow
		}
		if p.use = max(p.use, sum/float64(len(recent))); s.last().After(p.through) {
			p.through = s.last()
		}
	}
	return p
}

func (c *card) usedAfter(t time.Time) bool {
	return slices.ContainsFunc(c.series, func(s *series) bool { return s.usedAfter(t) })
}

// measuredFrom reports whether it has a sample at t or before, and no gap from there on.
func (c *card) measuredFrom(t time.Time) bool {
	var times []time.Time
	for _, s := range c.series {
		for _, one := range s.samples {
			times = append(times, one.at)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	for i := len(times) - 1; times[i].After(t); i-- {
		if i == 0 || times[i].Sub(times[i-1]) > c.maxGap {
			return false
		}
	}
	return true
}
