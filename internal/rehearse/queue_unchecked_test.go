package rehearse_test

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatKueueIsConfiguredToDoStaysUnchecked(t *testing.T) {
	const (
		claims = "resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]"
		device = `{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpu}, spec: {spec: {devices: {}}}}`
	)
	fair := func(used int, spec string) string {
		return with(clusterQueue("own", "4", used, spec), "status: {", "status: {fairSharing: {weightedShare: 0}, ")
	}
	lent := append(holder("other", "x", "peer", 0, 5), clusterQueue("peer", "1", 5))
	own, four := clusterQueue("own", "4", 0), queuedJob(inQueue, 4, "")
	nic := strings.Replace(queuedJob(inQueue, 1, ""), "cpu: 1", "example.com/nic: 1", 1)
	runsWithNIC := func(queue string) []string {
		pod := with(runningPod("x", "kueue.x-k8s.io/cluster-queue-name: "+queue, 1), "requests: {", "requests: {example.com/nic: 1, ")
		return []string{own, with(node("big", 16), "memory:", "example.com/nic: 2, memory:"), pod}
	}
	checkQueues(t, map[string]queueCase{
		"whom fair sharing preempts":            {slices.Concat(lent, []string{fair(0, "preemption: {reclaimWithinCohort: Any}")}), four, "unchecked, " + preempts},
		"but not what fits without that":        {[]string{fair(0, "preemption: {reclaimWithinCohort: Any}")}, four, ""},
		"nor a queue that preempts nobody":      {slices.Concat(lent, []string{fair(0, "")}), four, waits},
		"how devices are counted":               {[]string{own, device}, queuedJob(inQueue, 4, claims), "unchecked"},
		"but not what is too large besides":     {[]string{own, device}, queuedJob(inQueue, 5, claims), never},
		"a resource that the queue may ignore":  {runsWithNIC("own"), nic, "unchecked"},
		"but not one that another queue covers": {runsWithNIC("peer"), nic, never},
	})
}
