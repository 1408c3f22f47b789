package fix

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// conform proposes resources that the API server and the namespace's LimitRanges accept.
func (at site) conform() []remedy {
	aboutResources := slices.ContainsFunc(at.fault.Fields, func(field string) bool { return strings.Contains(field, ".resources") })
	if !at.fault.InStage("limits") && (!at.fault.InStage("api") || !aboutResources) {
		return nil
	}
	var remedies []remedy
	for _, frugal := range []bool{false, true} {
		s := at.sizing(at.edit(), at.subject)
		s.settle(frugal)
		remedies = append(remedies, s.remedy()...)
	}
	return remedies
}

// settle mends what is out of bounds. Where either of two amounts can give way, frugal lowers the greater.
func (s *sizing) settle(frugal bool) {
	for _, name := range s.names() {
		for _, c := range s.containers {
			s.order(c, name, !frugal)
			s.clamp(c, name)
		}
		s.boundPod(name)
		for _, c := range s.containers {
			s.order(c, name, false)
			s.narrow(c, name, s.of(corev1.LimitTypeContainer, name).ratio, frugal)
		}
		if ratio := s.of(corev1.LimitTypePod, name).ratio; s.total(limits, name) > ratio*s.total(requests, name)+epsilon {
			for _, c := range s.containers {
				s.narrow(c, name, ratio, frugal)
			}
		}
	}
}

func (s *sizing) order(c *container, name string, raiseLimit bool) {
	request, limit := s.amount(c, requests, name), s.amount(c, limits, name)
	switch {
	case !overcommits(name) && limit == 0:
		s.put(c, limits, name, request)
	case limit > 0 && request > limit+epsilon:
		if !raiseLimit || !s.put(c, limits, name, request) {
			s.put(c, requests, name, limit)
		}
	case !overcommits(name) && request < limit:
		if !s.put(c, requests, name, limit) {
			s.put(c, limits, name, request)
		}
	}
}

func (s *sizing) clamp(c *container, name string) {
	allowed := s.of(corev1.LimitTypeContainer, name)
	for _, side := range []string{limits, requests} {
		switch amount := s.amount(c, side, name); {
		case amount > allowed.max+epsilon:
			s.put(c, side, name, allowed.max)
		case amount < allowed.min-epsilon && (amount > 0 || side == requests):
			s.put(c, s.leading(c, side, name), name, allowed.min)
		}
	}
}

func (s *sizing) boundPod(name string) {
	allowed := s.of(corev1.LimitTypePod, name)
	if len(s.containers) == 0 {
		return
	}
	if !math.IsInf(allowed.max, 1) && s.total(limits, name) == 0 {
		for _, c := range s.containers {
			s.put(c, limits, name, roundDown(name, allowed.max/float64(len(s.containers))))
		}
	}
	for _, side := range []string{limits, requests} {
		if s.total(side, name) > allowed.max+epsilon {
			s.shrink(side, name, allowed.max)
		}
		main := s.containers[len(s.containers)-1]
		if total := s.total(side, name); total < allowed.min-epsilon && (total > 0 || side == requests) {
			s.put(main, side, name, s.amount(main, side, name)+allowed.min-total)
		}
	}
}

// narrow brings a limit within ratio times its request. It rather raises the request, since a lower
// limit can throttle or kill a process that would have run.
func (s *sizing) narrow(c *container, name string, ratio float64, frugal bool) {
	request, limit := s.amount(c, requests, name), s.amount(c, limits, name)
	if math.IsInf(ratio, 1) || limit > 0 && limit <= request*ratio+epsilon {
		return
	}
	if request == 0 && s.put(c, requests, name, modest[name]) {
		request = modest[name]
	}
	if frugal || limit == 0 || !s.put(c, requests, name, min(roundUp(name, limit/ratio), limit)) {
		s.put(c, limits, name, max(roundDown(name, request*ratio), request))
	}
}
