package fix

// shrinkForNodes lowers a pod's requests to what lets all of its replicas fit.
func (at site) shrinkForNodes() []remedy {
	if !at.fault.InStage("schedule") {
		return nil
	}
	s := at.sizing(at.edit(), at.subject)
	for _, short := range at.fault.Shortfalls {
		if side, name, ok := computeKey(short.Resource); ok && !isDevice(name) {
			s.shrink(side, name, s.total(side, name)*granted(short))
		}
	}
	if len(s.changes) > 0 {
		s.settle(true)
	}
	return s.remedy()
}
