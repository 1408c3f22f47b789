package wording

import (
	"fmt"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
)

func (s sentence) parallelism() text {
	rule, ok := s.Rule.(cause.ParallelismMismatch)
	if !ok {
		return text{}
	}
	var stated []string
	for _, degree := range rule.Stated {
		stated = append(stated, fmt.Sprint(degree.Name, " ", degree.Value))
	}
	noun, given := "accelerator", fmt.Sprint("it gets ", rule.Given)
	switch {
	case rule.OfPods:
		noun, given = "pod", fmt.Sprint("there are ", rule.Given)
	case rule.Pods > 1:
		given = fmt.Sprintf("its %d pods get %d in all", rule.Pods, rule.Given)
	}
	outcome := "the pods start, but the program is likely to exit or to wait for ever"
	if rule.Wanted < rule.Given {
		outcome = fmt.Sprintf("%s would be held and not used", report.Count(rule.Given-rule.Wanted, noun))
	}
	return text{
		message: fmt.Sprintf("container %s of %s is set to run on %s, but %s", s.Container, named(s.Object), report.Count(rule.Wanted, noun), given),
		notes:   []string{"it states " + Enumerate(slices.Compact(stated)), outcome},
		remedy:  fmt.Sprintf("change the degree of parallelism or the number of %ss, so that they agree", noun),
	}
}
