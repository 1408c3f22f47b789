package fix

// shrinkForNodes lowers a pod's requests to what lets all of its replicas fit.
func (p proposer) shrinkForNodes() []remedy {
	if !p.failure.InStage("schedule") {
		return nil
	}
	s := p.sizing(p.edit(), p.subject)
	for _, short := range p.failure.Shortfalls {
		if side, name, ok := splitQuotaKey(short.Resource); ok && !isDevice(name) {
			s.shrink(side, name, s.total(side, name)*availableShare(short))
		}
	}
	if len(s.changes) > 0 {
		s.fitBounds(true)
	}
	return s.remedy()
}
