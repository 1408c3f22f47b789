package health

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/instance"
)

// inLine is the health of an instance whose operation waits for room: queued if it runs nothing, and else that of what it runs.
func (t *Tracker) inLine(row instance.InstanceSummary, confirmed map[*binding]time.Time) instance.Health {
	queued := instance.Health{
		State: instance.HealthQueued, Reason: fmt.Sprintf("its %s waits in line for room", row.Action), CheckedAt: time.Now().UTC().Truncate(time.Millisecond),
	}
	if row.Revision == 0 {
		return queued
	}
	row.Action = ""
	seen := t.look(row, confirmed).health()
	if seen.Pods == 0 && seen.State != instance.Degraded && (row.Status == instance.Stopped || row.Status == instance.Uninstalled) || seen.State == instance.HealthStopped {
		return queued
	}
	return seen
}

// PodNames are those of a release's pods, found by their chains of owners. It is nil if the watches show none.
func (t *Tracker) PodNames(cluster, namespace, release string) (names []string) {
	c := t.roster.cluster(cluster)
	if c == nil {
		return nil
	}
	for _, member := range c.owners.Family(namespace, release, nil) {
		if pod, isPod := member.Object.(*corev1.Pod); isPod {
			names = append(names, pod.Name)
		}
	}
	return names
}
