package running

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// Withdrawn is what was done after a failure.
type Withdrawn struct {
	// Text says it in a sentence, and is empty if nothing was waiting.
	Text string
	// Queued are the jobs whose Workloads the caller must deactivate.
	Queued []types.UID
}

// describe goes by the object's record, so that it also tells what an interrupted attempt did.
func (w *withdrawal) describe(object *unstructured.Unstructured) {
	switch record := stop.Of(object); {
	case w.Revision != nil && record.Undone:
		w.done[nameOf(object)] = "put back as it was before"
	case len(record.Fields) == 0 || record.Failed != (w.Revision != nil):
	case stop.Holds(object, stop.Settings(w.Kinds, object)):
		w.done[nameOf(object)] = "switched off"
	default:
		w.done[nameOf(object)] = "scaled down to " + report.Count(w.Kinds.PodSets(object)[0].Count, "pod")
	}
}

// waiting names the pods that still have no node. Kueue is about to delete those of the jobs that leave their queues.
func (w *withdrawal) waiting() (names []string) {
	for _, o := range w.occupants {
		ofHook := !o.orphaned && isHook(w.owners[o.top])
		if o.own && !o.leaving && o.Spec.NodeName == "" && (w.applied || ofHook) && !w.queued.Has(o.top) && !slices.ContainsFunc(w.own.where(o.descendsFrom), w.untouched) {
			names = append(names, o.Name)
		}
	}
	return names
}

func (w *withdrawal) text() string {
	var changes, sentences []string
	for name, what := range w.done {
		changes = append(changes, name+" was "+what)
	}
	if slices.Sort(changes); len(changes) > 0 {
		sentences = append(sentences, "So that no pod of it starts later, "+strings.Join(changes, ", and "))
	}
	for _, name := range sets.List(sets.KeySet(w.refusals)) {
		if err := w.refusals[name]; err != nil {
			sentences = append(sentences, "Berth "+err.Error())
		}
	}
	for _, name := range w.unobserved {
		if w.done[name] == "" {
			sentences = append(sentences, name+" may still start pods, since its controller has not acted yet")
		}
	}
	if waiting := w.waiting(); len(waiting) > 0 {
		sentences = append(sentences, fmt.Sprintf("Still without a node: %s, such as %s. Stopping the instance takes all pods away", report.Count(len(waiting), "pod"), waiting[0]))
	}
	return strings.Join(sentences, ". ")
}
