package controllers

import "github.com/berth-sh/berth/internal/cause"

// TryLater runs each deferred workload once. Helm has finished by then and the cluster has moved on, so no cause is certain.
func (m *Manager) TryLater() (causes []cause.Cause) {
	for _, object := range m.later {
		if m.Err() == nil {
			r := &run{m: m, kind: m.Kinds.Of(object)}
			r.start(object, nil, false)
			m.settle(setsOf(r.family()))
			causes = append(causes, judgeAll(r.family()).Causes...)
			r.abandon()
		}
	}
	for i, c := range causes {
		causes[i] = c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.AfterTheRelease}})
	}
	return causes
}
