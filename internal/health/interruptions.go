package health

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	interruptedEvent = "instance.interrupted"
	restartedEvent   = "instance.restarted"
)

// interruptions sums up those of a release's workloads.
type interruptions struct {
	// last is the latest of them, over or not.
	last interruption
	// open says that some are not known to be over, and waits that a workload is seen to wait because of one.
	open, waits bool
	// lacking is what those workloads wait for, and taken words the part of it that they had borrowed.
	lacking map[corev1.ResourceName]int64
	taken   string
}

func (all *interruptions) add(i interruption) {
	if all.open = all.open || i.open(); i.At.After(all.last.At) || i.At.Equal(all.last.At) && i.Restarted {
		all.last = i
	}
}

// why is for viewers too.
func (all interruptions) why() string {
	text := all.taken
	if text == "" {
		text = "what it had borrowed was taken back by its owner"
	}
	if all.waits {
		text += "; it starts again by itself"
	}
	return text
}

// followInterruption is for a workload that exists. A CronJob is healthy while a run waits.
func (g *gathering) followInterruption(w workloadFacts, object clustercache.Object, family family) workloadFacts {
	if kind := modelOf(object); kind != nil && kind.Deferred || object.From.Kind == workload.PodKind {
		return w
	}
	known := g.tracked.notes.Interruptions[w.key()]
	// A replica that has just started may have yet to find Kueue, which ends no interruption.
	if !family.hasKueue || !w.inQueue && !known.open() && len(g.reclaims) == 0 {
		g.interruptions.add(known)
		return w
	}
	a := family.admissions(object)
	now, waits := a.follow(known, w, g.reclaims)
	if g.noteInterruption(w.ref, now); !waits {
		return w
	}
	if g.interruptions.waits = true; g.interruptions.lacking == nil {
		g.interruptions.lacking = map[corev1.ResourceName]int64{}
	}
	a.addLacking(g.interruptions.lacking)
	return w.interrupted()
}

// explainLostPod is for a bare pod that is gone. Nothing makes it again.
func (g *gathering) explainLostPod(w workloadFacts, created time.Time) workloadFacts {
	known := g.tracked.notes.Interruptions[w.key()]
	if i := slices.IndexFunc(g.reclaims, func(r *kueue.Reclaim) bool { return r.Pod == w.Name && r.At.After(known.At) && !r.At.Before(created) }); i >= 0 {
		known = interruption{At: g.reclaims[i].At.UTC(), Over: true}
	}
	if known.At.IsZero() || known.At.Before(created) {
		return w
	}
	g.noteInterruption(w.ref, known)
	return w.in(gone, "was deleted when what it had borrowed was taken back, and only a new deployment brings it back")
}

func (g *gathering) noteInterruption(object ref, i interruption) {
	t := g.tracked
	if g.interruptions.add(i); i.supersedes(t.notes.Interruptions[object.key()]) {
		t.notes.Interruptions, t.unsaved = with(t.notes.Interruptions, object.key(), i), true
	}
}

// toldInterruptions is what the webhook has heard of them. Its JSON is a stored format.
type toldInterruptions struct {
	// InterruptedAt is the last one that an announcement has covered, and Interrupted says that its end has had none.
	InterruptedAt time.Time `json:"interruptedAt,omitzero"`
	Interrupted   bool      `json:"interrupted,omitempty"`
}

// next is what will have been told, with the event that is due for that, if any. Further pods that
// are interrupted before all run again are no news.
func (told toldInterruptions) next(all interruptions) (_ toldInterruptions, event string) {
	isNew := all.last.At.After(told.InterruptedAt)
	switch {
	case isNew && !told.Interrupted && (all.waits || !all.open):
		return toldInterruptions{all.last.At, true}, interruptedEvent
	case !told.Interrupted, all.open:
		return told, ""
	case isNew:
		told.InterruptedAt = all.last.At
	}
	if told.Interrupted = false; all.last.Restarted {
		event = restartedEvent
	}
	return told, event
}
