package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
)

var borrowTopics = map[cause.Topic]string{
	cause.LoanOf:                    "",
	cause.LoanSharedWith:            "",
	cause.QueueGuarantee:            "",
	cause.QueueCeiling:              "",
	cause.QueueUse:                  "",
	cause.NoneToBorrow:              "",
	cause.InterruptionDeletesPod:    "{object} has no controller: an interruption deletes it for good",
	cause.InterruptionRestartsJob:   "{object} starts its unfinished work again from the beginning, unless it saves checkpoints",
	cause.InterruptionEmptiesVolume: "an interruption loses what {object} keeps in volume {detail}, which lasts only as long as its pod",
}

// Borrowed words a loan, as in "2 borrowed GPUs".
func Borrowed(name corev1.ResourceName, amount resource.Quantity) string {
	number, noun, unit := counted(name, amount)
	if unit == UnitMebibytes {
		number += " of"
	}
	return number + " borrowed " + noun
}

func (s sentence) borrow() (t text) {
	switch s.Rule {
	case cause.QueueBorrows:
		t.message = fmt.Sprintf("%s runs on %s, and may be interrupted", s.borrower(), s.loans(Borrowed))
		t.notes = append(s.guarantees(), "while the queue is over its guarantee, Kueue may stop any of its workloads that hold them, and starts those again when there is room")
		t.remedy, t.grant = "to run without interruptions, ask for less or stop something else", "ask an admin for a larger guarantee"
	case cause.QueueBorrowsBriefly:
		t.message = fmt.Sprintf("%s runs on %s only until its old pods have stopped", s.borrower(), s.loans(Borrowed))
	case cause.QueueReclaims:
		t.message = fmt.Sprintf("%s takes %s back from a borrower", s.borrower(), s.loans(Amount))
		t.notes = []string{"its pods get their nodes once the borrower's have ended"}
	}
	return t
}

// borrower is the one workload that is concerned, or else the release.
func (s sentence) borrower() string {
	if s.HasNote(cause.LoanSharedWith) {
		return cmp.Or(s.release.Name, "the release")
	}
	return named(s.Object)
}

func (s sentence) loans(word func(corev1.ResourceName, resource.Quantity) string) string {
	return Enumerate(s.eachNote(cause.LoanOf, func(note cause.Note) string { return word(corev1.ResourceName(note.Detail), note.Amount) }))
}

// guarantees has a line for each accelerator whose guarantee the cause tells.
func (s sentence) guarantees() []string {
	return s.eachNote(cause.QueueGuarantee, func(guarantee cause.Note) string {
		name := corev1.ResourceName(guarantee.Detail)
		find := func(topic cause.Topic) (_ resource.Quantity, found bool) {
			if i := slices.IndexFunc(s.Notes, func(note cause.Note) bool { return note.Topic == topic && note.Detail == guarantee.Detail }); i >= 0 {
				return s.Notes[i].Amount, true
			}
			return resource.Quantity{}, false
		}
		parts := []string{fmt.Sprintf("%s is guaranteed %s", named(s.Related), Amount(name, guarantee.Amount))}
		if ceiling, found := find(cause.QueueCeiling); found {
			parts[0] += ", and may borrow idle ones up to its ceiling of " + Quantity(name, ceiling)
		}
		if use, found := find(cause.QueueUse); found {
			parts = append(parts, s.useOf(name, use, guarantee.Amount))
		}
		return strings.Join(parts, "; ")
	})
}

func (s sentence) useOf(name corev1.ResourceName, use, guarantee resource.Quantity) string {
	words := "it holds " + Quantity(name, use)
	if s.Rule == cause.QueueBorrows {
		words = "with this release " + words
	}
	borrowed := use.DeepCopy()
	if borrowed.Sub(guarantee); borrowed.Sign() > 0 {
		words += fmt.Sprintf(", %s of them borrowed", Quantity(name, borrowed))
	}
	return words
}

// noneToBorrow ends the message of a workload that waits.
func (s sentence) noneToBorrow() string {
	names := s.eachNote(cause.NoneToBorrow, func(note cause.Note) string { return note.Detail })
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf(": it needs %s beyond the guarantee, and too few are idle to borrow", Resources(names...))
}

func (s sentence) eachNote(topic cause.Topic, word func(cause.Note) string) (words []string) {
	for _, note := range s.Notes {
		if note.Topic == topic {
			words = append(words, word(note))
		}
	}
	return words
}
