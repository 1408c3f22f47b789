package diagnose

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/kube/kueue"
	model "github.com/berth-sh/berth/internal/workload"
)

func TestWhichPodFailsAndWhichLogSaysWhy(t *testing.T) {
	const (
		fetched = "initContainerStatuses: [{name: fetch, state: {terminated: {exitCode: 0}}}], "
		looping = "restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}"
		stopped = "initContainerStatuses: [{name: fetch, state: {terminated: {exitCode: 143}}}]"
		failed  = fetched + "phase: Failed, containerStatuses: [{name: main, state: {terminated: {exitCode: 1}}}]"
	)
	for name, c := range map[string]struct {
		status        string
		done, failing bool
		log           PodLog
	}{
		"an init container that runs":  {status: "initContainerStatuses: [{name: fetch, state: {running: {}}}]", log: PodLog{"fetch", false}},
		"an init container that loops": {status: "initContainerStatuses: [{name: fetch, " + looping + "}]", failing: true, log: PodLog{"fetch", true}},
		"a model that loads":           {status: fetched + "containerStatuses: [{name: main, state: {running: {}}}]", log: PodLog{"main", false}},
		"a sidecar that loops":         {status: fetched + "containerStatuses: [{name: main, ready: true}, {name: proxy, " + looping + "}]", failing: true, log: PodLog{"proxy", true}},
		"an image that is missing":     {status: fetched + "containerStatuses: [{name: main, state: {waiting: {reason: ErrImagePull}}}]", failing: true, log: PodLog{"main", false}},
		"a restart that it got over":   {status: fetched + "containerStatuses: [{name: main, ready: true, restartCount: 1, lastState: {terminated: {exitCode: 1}}}]", log: PodLog{"main", false}},
		"a sidecar that was stopped":   {status: "phase: Succeeded, " + stopped, log: PodLog{"main", false}},
		"a failed attempt":             {status: failed, failing: true, log: PodLog{"main", false}},
		"one that was made good":       {status: failed, done: true, log: PodLog{"main", false}},
	} {
		pod := &corev1.Pod{}
		must(t, yaml.Unmarshal([]byte("{spec: {initContainers: [{name: fetch}], containers: [{name: main}, {name: proxy}]}, status: {"+c.status+"}}"), pod))
		w := &workload{kind: &model.Kind{}, Status: model.Status{Pods: []*corev1.Pod{pod}, Done: c.done}}
		if got := (&observation{}).podState(w, pod); got.Failing != c.failing || got.Log != c.log {
			t.Errorf("%s: failing is %t, and the log %+v", name, got.Failing, got.Log)
		}
	}
}

func TestPositionsInAQueue(t *testing.T) {
	const (
		admitted = `{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}`
		tooLarge = `{type: QuotaReserved, status: "False", message: "request (3) > maximum capacity (2)"}`
	)
	o := &observation{}
	add := func(minute int, spec, conditions string) *kueue.Workload {
		request := &kueue.Workload{}
		text := fmt.Sprintf(`{metadata: {creationTimestamp: "2026-01-01T00:%02d:00Z"}, spec: {%s}, status: {conditions: [%s]}}`, minute, spec, conditions)
		must(t, yaml.Unmarshal([]byte(text), request))
		o.requests = append(o.requests, request)
		return request
	}
	// Of these others, only the older one and the more urgent one are ahead.
	add(1, "queueName: team", "")
	add(9, "queueName: team, priority: 10", "")
	add(1, "queueName: other", "")
	add(1, "queueName: team, active: false", "")
	add(1, "queueName: team", tooLarge)
	own := []*kueue.Workload{add(5, "queueName: team", ""), add(4, "queueName: team", ""), add(2, "queueName: team", admitted)}

	want := []QueueState{{Queue: "team", State: "admitted", Requests: 1}, {Queue: "team", State: "waiting", Requests: 2, Position: 3, Waiting: 4}}
	if diff := cmp.Diff(want, o.queueStates(&workload{requests: own})); diff != "" {
		t.Error(diff)
	}
}
