package health

import (
	"time"

	"github.com/berth-sh/berth/internal/instance"
)

const (
	// lastingTime is how long an instance must be degraded before the webhook hears of it, unless a Job has failed.
	lastingTime = 15 * time.Second
	// autoscalerTime replaces it for want of a node, since a cluster's autoscaler may show itself only after 30 seconds.
	autoscalerTime = time.Minute
	// calmTime is how long it must then be well, before the webhook hears of it again under the same operation.
	calmTime = 10 * time.Minute
	// hearsayTime lets another replica store how a Job ended that this one did not see end.
	hearsayTime = 3 * tick
	// oldNews is how long before Berth began to follow an instance its Jobs may have ended, and still be announced.
	oldNews = time.Hour
	// clockSkew is what a cluster's clock may be ahead of Berth's.
	clockSkew = 2 * time.Second
)

// announced is what the webhook has heard of an instance, or has been spared. Its JSON is a stored format.
type announced struct {
	// Outcome stands for the Jobs whose end has made the instance completed or degraded.
	Outcome string `json:"outcome,omitempty"`
	// DegradedUnder is the operation that was the instance's latest when it became degraded.
	DegradedUnder string `json:"degradedUnder,omitempty"`
}

// spell is for how long this replica has seen an instance as it is.
type spell struct {
	state              instance.HealthState
	operation, outcome string
	since              time.Time
	// wellAt is when it was last seen well, and unwellAt when it was last seen degraded.
	wellAt, unwellAt time.Time
}

func isWell(state instance.HealthState) bool {
	return state == instance.Healthy || state == instance.Completed || state == instance.HealthStopped || state == instance.HealthQueued
}

func (s spell) after(v verdict, operation string, now time.Time) spell {
	if s.unwellAt.IsZero() || s.state == instance.Degraded || v.state == instance.Degraded {
		s.unwellAt = now
	}
	if isWell(v.state) {
		s.wellAt = now
	}
	if outcome := v.outcome(); s.state != v.state || s.operation != operation || s.outcome != outcome {
		s.state, s.operation, s.outcome, s.since = v.state, operation, outcome, now
	}
	return s
}

// outcome changes when a Job of the same name runs again.
func (v verdict) outcome() string {
	if len(v.ended) == 0 {
		return ""
	}
	texts := []string{string(v.state)}
	for _, w := range v.ended {
		texts = append(texts, w.key(), string(w.uid))
	}
	return digest(texts)
}

// next is what will have been announced after a verdict. news says that the verdict is to be announced now,
// and waiting that time alone may yet change the answer.
func (a announced) next(v verdict, s spell, now time.Time) (_ announced, news, waiting bool) {
	lasted := now.Sub(s.since)
	switch {
	case s.outcome != "" && s.outcome != a.Outcome:
		if news = !v.assumed() || lasted >= hearsayTime; news {
			a.Outcome = s.outcome
		}
		return a, news, !news
	case s.outcome == "" && v.state == instance.Degraded && a.DegradedUnder != s.operation:
		if news = lasted >= lastingTime && (!v.lacksNodes || lasted >= autoscalerTime); news {
			a.DegradedUnder = s.operation
		}
		return a, news, !news
	case a.DegradedUnder == s.operation && isWell(v.state):
		if now.Sub(s.unwellAt) >= calmTime {
			a.DegradedUnder = ""
		}
		return a, false, a.DegradedUnder != ""
	}
	return a, false, false
}

// past is what tells news from what the webhook knows already, or has no use for.
type past struct {
	row instance.InstanceSummary
	// inheritedAt is that of the notes.
	inheritedAt *time.Time
	// failedAt is set if the instance's latest operation was announced as failed.
	failedAt *time.Time
}

func (p past) covers(v verdict, s spell, now time.Time) bool {
	var ended time.Time
	for _, w := range v.ended {
		if w.since.After(ended) {
			ended = w.since
		}
	}
	untouched := p.inheritedAt != nil && p.row.UpdatedAt.Before(*p.inheritedAt)
	switch {
	case v.state == instance.Degraded && p.failedAt != nil && !s.wellAt.After(*p.failedAt) && !ended.After(p.failedAt.Add(clockSkew)):
		return true
	case !ended.IsZero():
		return ended.Before(p.row.CreatedAt.Add(-oldNews)) || p.inheritedAt != nil && ended.Before(p.inheritedAt.Add(-oldNews))
	case len(v.ended) > 0:
		// Nothing tells when these Jobs ended. If Berth has seen one of them, that was since it began to look.
		return untouched && every(v.ended, func(w workloadFacts) bool { return w.uid == "" })
	}
	return untouched && s.wellAt.IsZero() && now.Before(p.inheritedAt.Add(oldNews))
}
