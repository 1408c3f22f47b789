package fix

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// fitLimitRanges proposes resources that the API server and the namespace's LimitRanges accept.
func (p proposer) fitLimitRanges() []remedy {
	aboutResources := slices.ContainsFunc(p.failure.Fields, func(field string) bool { return strings.Contains(field, ".resources") })
	if !p.failure.InStage("limits") && (!p.failure.InStage("api") || !aboutResources) {
		return nil
	}
	var remedies []remedy
	for _, preferLowering := range []bool{false, true} {
		s := p.sizing(p.edit(), p.subject)
		s.fitBounds(preferLowering)
		remedies = append(remedies, s.remedy()...)
	}
	return remedies
}

// fitBounds corrects what is out of bounds. Where either of two amounts can give way, preferLowering lowers the greater.
func (s *sizing) fitBounds(preferLowering bool) {
	for _, name := range s.names() {
		for _, c := range s.containers {
			s.orderRequestAndLimit(c, name, !preferLowering)
			s.clamp(c, name)
		}
		s.fitPodBounds(name)
		for _, c := range s.containers {
			s.orderRequestAndLimit(c, name, false)
			s.fitRatio(c, name, s.of(corev1.LimitTypeContainer, name).ratio, preferLowering)
		}
		if ratio := s.of(corev1.LimitTypePod, name).ratio; s.total(limits, name) > ratio*s.total(requests, name)+epsilon {
			for _, c := range s.containers {
				s.fitRatio(c, name, ratio, preferLowering)
			}
		}
	}
}

func (s *sizing) orderRequestAndLimit(c *container, name string, raiseLimit bool) {
	request, limit := s.amount(c, requests, name), s.amount(c, limits, name)
	switch {
	case !overcommits(name) && limit == 0:
		s.setResource(c, limits, name, request)
	case limit > 0 && request > limit+epsilon:
		if !raiseLimit || !s.setResource(c, limits, name, request) {
			s.setResource(c, requests, name, limit)
		}
	case !overcommits(name) && request < limit:
		if !s.setResource(c, requests, name, limit) {
			s.setResource(c, limits, name, request)
		}
	}
}

func (s *sizing) clamp(c *container, name string) {
	allowed := s.of(corev1.LimitTypeContainer, name)
	for _, side := range []string{limits, requests} {
		switch amount := s.amount(c, side, name); {
		case amount > allowed.max+epsilon:
			s.setResource(c, side, name, allowed.max)
		case amount < allowed.min-epsilon && (amount > 0 || side == requests):
			s.setResource(c, s.controllingSide(c, side, name), name, allowed.min)
		}
	}
}

func (s *sizing) fitPodBounds(name string) {
	allowed := s.of(corev1.LimitTypePod, name)
	if len(s.containers) == 0 {
		return
	}
	if !math.IsInf(allowed.max, 1) && s.total(limits, name) == 0 {
		for _, c := range s.containers {
			s.setResource(c, limits, name, roundDown(name, allowed.max/float64(len(s.containers))))
		}
	}
	for _, side := range []string{limits, requests} {
		if s.total(side, name) > allowed.max+epsilon {
			s.shrink(side, name, allowed.max)
		}
		main := s.containers[len(s.containers)-1]
		if total := s.total(side, name); total < allowed.min-epsilon && (total > 0 || side == requests) {
			s.setResource(main, side, name, s.amount(main, side, name)+allowed.min-total)
		}
	}
}

// fitRatio brings a limit within ratio times its request. It rather raises the request, since a lower
// limit can throttle or kill a process that would have run.
func (s *sizing) fitRatio(c *container, name string, ratio float64, preferLowering bool) {
	request, limit := s.amount(c, requests, name), s.amount(c, limits, name)
	if math.IsInf(ratio, 1) || limit > 0 && limit <= request*ratio+epsilon {
		return
	}
	if request == 0 && s.setResource(c, requests, name, startingAmounts[name]) {
		request = startingAmounts[name]
	}
	if preferLowering || limit == 0 || !s.setResource(c, requests, name, min(roundUp(name, limit/ratio), limit)) {
		s.setResource(c, limits, name, max(roundDown(name, request*ratio), request))
	}
}
