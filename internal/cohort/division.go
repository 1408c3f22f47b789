package cohort

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// division is the nominal quotas of the cohort. Together they are exactly the cards that Kueue can give out.
type division struct {
	census
	// scarce are the resources that anyone is guaranteed. All others are left to the ResourceQuotas and the scheduler.
	scarce []corev1.ResourceName
	// nominal is by namespace. spare is guaranteed to nobody.
	nominal map[string]Counts
	spare   Counts
}

func scarce(members []Member) []corev1.ResourceName {
	names := sets.New[corev1.ResourceName]()
	for _, m := range members {
		names.Insert(slices.Collect(maps.Keys(m.Guaranteed))...)
	}
	return sets.List(names)
}

// divide counts a member's pods outside the queues against its own guarantee first.
func divide(c census, members []Member, scarce []corev1.ResourceName) division {
	d := division{census: c, scarce: scarce, nominal: map[string]Counts{}, spare: Counts{}}
	for _, m := range members {
		d.nominal[m.Namespace] = Counts{}
	}
	for _, name := range scarce {
		owed := make([]int64, len(members))
		for i, m := range members {
			owed[i] = max(0, m.Guaranteed[name]-c.outsideIn[m.Namespace][name])
		}
		d.spare[name] = c.cards[name] - c.outside[name]
		for i, share := range shares(d.spare[name], owed) {
			d.nominal[members[i].Namespace][name] = share
			d.spare[name] -= share
		}
	}
	return d
}

// shares gives each what it is owed, or if there is too little, the same part of that.
func shares(available int64, owed []int64) []int64 {
	var sum int64
	for _, count := range owed {
		sum += count
	}
	if sum <= available {
		return owed
	}
	given, left := make([]int64, len(owed)), available
	for i, count := range owed {
		given[i] = int64(float64(count) * float64(available) / float64(sum))
		left -= given[i]
	}
	for i := range given {
		if left > 0 && given[i] < owed[i] {
			given[i]++
			left--
		}
	}
	return given
}

// problems are where a member gets less than its guarantee, or holds cards that cannot be taken back.
func (d division) problems(m Member) (problems []string) {
	for _, name := range d.scarce {
		own := d.outsideIn[m.Namespace][name]
		if kept := d.nominal[m.Namespace][name] + own; kept < m.Guaranteed[name] {
			problem := fmt.Sprintf("the guarantee of %s is down to %d for now: the cluster's working nodes have %d", InWords(name, m.Guaranteed[name]), kept, d.cards[name])
			if others := d.outside[name] - own; others > 0 {
				problem += fmt.Sprintf(", of which others' pods hold %d outside the queues", others)
			}
			problems = append(problems, problem)
		}
		if own > m.Guaranteed[name] {
			problems = append(problems, fmt.Sprintf("pods that Kueue did not admit hold %s beyond the guarantee, and no owner can take those back until the pods are replaced", InWords(name, own-m.Guaranteed[name])))
		}
	}
	return problems
}
