package wording

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
)

var lineTopics = map[cause.Topic]string{
	cause.WaitingInVain: "waiting would not help: even once all other workloads have ended, {message}",
}

// Waiting is how a release that lacks only room could get it.
type Waiting int

const (
	// WaitsInVain is for any other release.
	WaitsInVain Waiting = iota
	WaitsToDeploy
	WaitsToResume
	// TriesAgain is for a rollback, which cannot wait in line.
	TriesAgain
)

// Wait words the offer beside the fix.
func (r Release) Wait(s cause.Standing) *report.Wait {
	w := Wait(s)
	w.CommandLine = map[Waiting]string{WaitsToDeploy: "berth deploy … --when-free", WaitsToResume: "berth resume " + r.Name + " --when-free"}[r.Waiting]
	return w
}

// withWaiting puts waiting before what an admin could do.
func (s sentence) withWaiting(t text) text {
	if s.release.Waiting == WaitsInVain || !s.Fails() {
		return t
	}
	wait := "wait in line until there is room"
	if s.release.Waiting == TriesAgain {
		wait = "try again once there is room"
	}
	if _, unschedulable := s.Rule.(cause.Unschedulable); unschedulable && s.release.Behind {
		t.remedy = "" // What is free now is theirs.
	}
	t.grant = either(wait, t.grant)
	return t
}

func (s sentence) behindInLine() text {
	behind, ok := s.Rule.(cause.BehindInLine)
	if !ok {
		return text{}
	}
	var nouns []string
	for _, lack := range behind.Takes {
		if noun := roomNoun(lack.Resource); !slices.Contains(nouns, noun) {
			nouns = append(nouns, noun)
		}
	}
	subject, earlier := named(s.Object), "an earlier request waits"
	if subject == "" {
		subject = "the release"
	}
	if behind.Ahead > 1 {
		earlier = fmt.Sprintf("%d earlier requests wait", behind.Ahead)
	}
	if behind.OfQuota {
		return text{
			message: fmt.Sprintf("%s would take the quota of %s that %s for", subject, Enumerate(nouns), earlier),
			notes:   []string{"it takes " + amounts(behind.Takes), "the requests of a workspace get its quota in the order in which they came"},
			remedy:  "cancel the workspace's earlier request",
		}
	}
	return text{
		message: fmt.Sprintf("%s would take %s that %s for", subject, Enumerate(nouns), earlier),
		notes:   []string{"it takes " + amounts(behind.Takes) + ", and the scheduler could put it on a node that an earlier request needs"},
		remedy:  "select other nodes",
	}
}

// Wait words a place in line.
func Wait(s cause.Standing) *report.Wait {
	w := &report.Wait{Position: s.Position, Short: []report.WaitShort{}, Description: inLine(s.Position) + "; " + whatIsShort(s)}
	if s.Never {
		w.Description = "it no longer fits, even once all other workloads have ended"
	}
	for _, lack := range s.Short {
		w.Short = append(w.Short, report.WaitShort{Resource: string(lack.Resource), Amount: Quantity(lack.Resource, lack.Amount), Of: string(lack.Of)})
	}
	for _, back := range s.ComesBack {
		w.ComesBack = append(w.ComesBack, report.WaitReturn{Resource: string(back.Resource), Amount: Quantity(back.Resource, back.Amount), At: back.At.UTC()})
	}
	if !s.RoomAt.IsZero() {
		w.RoomAt = new(s.RoomAt.UTC())
	}
	return w
}

func whatIsShort(s cause.Standing) string {
	of := func(holder cause.Holder) []cause.Lack {
		return slices.DeleteFunc(slices.Clone(s.Short), func(lack cause.Lack) bool { return lack.Of != holder })
	}
	var parts []string
	if short := of(cause.OfQuota); len(short) > 0 {
		parts = append(parts, "the workspace's quota lacks "+amounts(short))
	}
	if short := of(cause.OfNodes); len(short) > 0 {
		parts = append(parts, "the nodes lack "+amounts(short))
	}
	switch short := of(cause.OfLine); {
	case len(parts) > 0:
		return strings.Join(parts, ", and ")
	case len(short) > 0:
		return "it would take " + amounts(short) + " from an earlier request"
	}
	return "it starts as soon as a check finds room"
}

// amounts names each resource once, though a quota may bound both its requests and its limits.
func amounts(lacks []cause.Lack) string {
	var nouns, words []string
	for _, lack := range lacks {
		if noun := roomNoun(lack.Resource); !slices.Contains(nouns, noun) {
			nouns, words = append(nouns, noun), append(words, roomAmount(lack.Resource, lack.Amount))
		}
	}
	return Enumerate(words)
}

// roomNoun also knows host ports, which a hold counts as hostPort:TCP/80.
func roomNoun(name corev1.ResourceName) string {
	if port, isPort := strings.CutPrefix(string(name), "hostPort:"); isPort {
		return "host port " + strings.TrimPrefix(port, "TCP/")
	}
	return Resources(string(name))
}

func roomAmount(name corev1.ResourceName, amount resource.Quantity) string {
	switch {
	case strings.HasPrefix(string(name), "hostPort:"):
		return roomNoun(name)
	case name == corev1.ResourcePods:
		return "room for " + Amount(name, amount)
	}
	return Amount(name, amount)
}

var ordinals = []string{"first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"}

func inLine(position int) string {
	if position >= 1 && position <= len(ordinals) {
		return ordinals[position-1] + " in line"
	}
	return fmt.Sprintf("number %d in line", position)
}

// WaitAt words a place in line with its time, in the zone of now: "second in line; 4 GPUs come back at 14:00".
func WaitAt(w *report.Wait, now time.Time) string {
	switch {
	case len(w.ComesBack) > 0 && w.RoomAt != nil:
		return inLine(w.Position) + "; " + comesBack(w, *w.RoomAt, now)
	case len(w.ComesBack) > 0:
		return w.Description + "; " + comesBack(w, time.Time{}, now) + ", which is not enough"
	case w.RoomAt != nil:
		return w.Description + "; there is room at " + clock(*w.RoomAt, now)
	}
	return w.Description
}

// comesBack adds up what comes back of one resource: the first of those that are short.
func comesBack(w *report.Wait, until, now time.Time) string {
	rank := func(back report.WaitReturn) int {
		return slices.IndexFunc(w.Short, func(short report.WaitShort) bool { return short.Resource == back.Resource })
	}
	first := slices.MinFunc(w.ComesBack, func(a, b report.WaitReturn) int { return rank(a) - rank(b) })
	var sum resource.Quantity
	for _, back := range w.ComesBack {
		if amount, err := resource.ParseQuantity(back.Amount); err == nil && back.Resource == first.Resource {
			if sum.Add(amount); back.At.After(until) {
				until = back.At
			}
		}
	}
	verb, when := "comes", "at"
	if _, _, unit := counted(corev1.ResourceName(first.Resource), sum); (unit == UnitCount || unit == UnitCores) && sum.CmpInt64(1) > 0 && first.Resource != string(corev1.ResourcePods) {
		verb = "come"
	}
	if clock(first.At, now) != clock(until, now) {
		when = "by"
	}
	return fmt.Sprintf("%s %s back %s %s", roomAmount(corev1.ResourceName(first.Resource), sum), verb, when, clock(until, now))
}

// clock names the day only if it is not today.
func clock(at, now time.Time) string {
	switch at = at.In(now.Location()); at.Format(time.DateOnly) {
	case now.Format(time.DateOnly):
		return at.Format("15:04")
	case now.AddDate(0, 0, 1).Format(time.DateOnly):
		return at.Format("15:04") + " tomorrow"
	}
	return at.Format("15:04 on 2 January")
}
