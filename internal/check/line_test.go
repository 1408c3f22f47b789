package check_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/wording"
)

// fixtureLine is a fixture's line.yaml.
type fixtureLine struct {
	Ahead   []room.Want
	Expire  []room.Expiry
	cluster *snapshot.Snapshot
}

func (l *fixtureLine) Wants(context.Context) ([]room.Want, error)      { return l.Ahead, nil }
func (l *fixtureLine) Expiries(context.Context) ([]room.Expiry, error) { return l.Expire, nil }

func (l *fixtureLine) Quotas(context.Context) (room.Quotas, error) {
	all, err := snapshot.AllAs[corev1.ResourceQuota](l.cluster.List(snapshot.ResourceQuota, ""))
	quotas := room.Quotas{}
	for _, quota := range all {
		quotas[quota.Namespace] = append(quotas[quota.Namespace], quota)
	}
	return quotas, err
}

func (w want) checkWait(t *testing.T, result *check.Result) {
	var got string
	if wait := result.Report.Wait; wait != nil {
		got = wording.WaitAt(wait, time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
	}
	if got != w.get("wait") || (got == "") != (result.Want() == nil) {
		t.Errorf("the offer to wait is %q with %+v, want %q", got, result.Want(), w.get("wait"))
	}
}

// besideALine has one node with 4 GPUs, of which another workspace holds some, and an earlier request for all four.
func besideALine(t *testing.T, taken, replicas int, more string) check.Request {
	return unpackArchive(t, txtar.Parse(fmt.Appendf(nil, `
-- templates/app.yaml --
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {replicas: %d, selector: {matchLabels: {app: app}},
  template: {metadata: {labels: {app: app}}, spec: {containers: [{name: main, image: example.com/app:1, resources: {limits: {nvidia.com/gpu: 1}}}]}}}}
-- line.yaml --
ahead: [{namespace: other, release: earlier, pods: [{count: 1, requests: {pods: 1, nvidia.com/gpu: 4}}]}]
-- cluster.yaml --
{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "4"}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: chat, namespace: other}, spec: {nodeName: a, containers: [{name: main, image: example.com/app:1, resources: {limits: {nvidia.com/gpu: %d}}}]}}
%s`, replicas, taken, more))).request(t)
}

func TestPassesLine(t *testing.T) {
	for name, c := range map[string]struct {
		taken, replicas int
		passes          bool
	}{
		"it takes nothing":                    {3, 0, false},
		"it fits":                             {3, 1, true},
		"it could wait":                       {4, 1, true},
		"it would take all and want one more": {4, 5, true},
	} {
		request := besideALine(t, c.taken, c.replicas, "")
		line := request.Line
		// The earlier request comes during the check.
		request.Line = &fixtureLine{}
		result, err := check.Run(t.Context(), request)
		must(t, err)
		for l, want := range map[check.Line]bool{line: c.passes, request.Line: false} {
			if got, err := result.PassesLine(t.Context(), l, nil); got != want || err != nil {
				t.Errorf("%s: got %t and %v behind %+v", name, got, err, l)
			}
		}
	}
}

func TestResumesAndRollbacksKeepToTheLine(t *testing.T) {
	const scaledDown = `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, labels: {app.kubernetes.io/managed-by: Helm},
  annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: team}}, spec: {replicas: 0, selector: {matchLabels: {app: app}},
  template: {metadata: {labels: {app: app}}, spec: {containers: [{name: main, image: example.com/app:1, resources: {limits: {nvidia.com/gpu: 1}}}]}}}}
-- before.yaml --
`
	for resume, command := range map[bool]string{true: "berth resume app --when-free", false: ""} {
		request := besideALine(t, 3, 1, scaledDown)
		request.Chart, request.RollbackTo, request.Resume = nil, 1, resume
		result, err := check.Run(t.Context(), request)
		must(t, err)
		if r := result.Report; r.Wait == nil || r.Wait.Position != 2 || r.Wait.CommandLine != command || r.Findings[0].Code != "schedule/behind-in-line" {
			t.Errorf("resume %t: got %s", resume, asJSON(t, r))
		}
	}
}

// starting is a request that has left the line, and has yet to make its pod on node b.
type starting struct{ each held.Amounts }

func (s starting) Totals(context.Context) (held.Totals, error) {
	return held.Totals{Nodes: map[string]held.Amounts{"b": s.each}, Waited: true}, nil
}

func (s starting) Each(context.Context) ([]held.Hold, error) {
	return []held.Hold{{Namespace: "other", Release: "earlier", Waited: true, Pods: []held.Pods{{Node: "b", Count: 1, Each: s.each}}}}, nil
}

func TestNoReleasePassesOneThatIsStarting(t *testing.T) {
	for _, taken := range []int{3, 4} {
		request := besideALine(t, taken, 1, `---
{apiVersion: v1, kind: Node, metadata: {name: b}, status: {allocatable: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "4"}}}`)
		request.Line, request.InFlight = &fixtureLine{}, starting{held.Amounts{"pods": 1, "nvidia.com/gpu": 4}}
		result, err := check.Run(t.Context(), request)
		must(t, err)
		if passes, err := result.PassesLine(t.Context(), request.Line, request.InFlight); result.Want() == nil || !passes || err != nil {
			t.Errorf("%d taken: got %t, %v and %s", taken, passes, err, asJSON(t, result.Report))
		}
	}
}

func TestDevicesThatServeAResourceWaitOnce(t *testing.T) {
	for _, name := range []string{"wait-for-served-devices", "wait-for-devices-by-class-name"} {
		result, err := check.Run(t.Context(), unpack(t, "testdata/"+name+".txtar").request(t))
		must(t, err)
		if got := result.Want().Accelerators; !slices.Equal(slices.Collect(maps.Values(got)), []float64{2}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
