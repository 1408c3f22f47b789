package room_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/room"
)

var (
	oneNode  = []node{{"x", "fast", 4, 16}}
	twoPools = []node{{"x", "fast", 4, 16}, {"y", "slow", 4, 16}}
)

func TestWhoGoesFirst(t *testing.T) {
	busy := []pods{{team: "c", node: "x", gpus: 3, cpus: 12}}
	for name, c := range map[string]struct {
		stage
		line []pods
		want string
	}{
		"a small request does not pass a large one": {
			stage{nodes: oneNode, running: busy}, []pods{{team: "a", gpus: 4}, {team: "b", gpus: 1}, {team: "b", gpus: 2}},
			"1 nodes:3gpu, 2 line:1gpu, 3 nodes:1gpu",
		},
		"all that fit together are tried": {
			stage{nodes: oneNode}, []pods{{team: "a", gpus: 2}, {team: "b", gpus: 1}, {team: "b", gpus: 2}, {team: "c", gpus: 1}},
			"try, try, 3 line:2gpu, 4 line:1gpu",
		},
		"CPUs that the earlier one will not need are free": {
			stage{nodes: oneNode, running: busy}, []pods{{team: "a", gpus: 4, cpus: 14}, {team: "b", cpus: 2}, {team: "b", cpus: 1}},
			"1 nodes:3gpu nodes:10cpu, try, 3 line:1cpu",
		},
		"those that it will need are not, though the pod has other nodes": {
			stage{nodes: twoPools, running: busy}, []pods{{team: "a", pool: "fast", gpus: 4, cpus: 14}, {team: "b", cpus: 3}},
			"1 nodes:3gpu nodes:10cpu, 2 line:3cpu",
		},
		"another pool is other room, unless the pod could go to both": {
			stage{nodes: twoPools, running: busy}, []pods{{team: "a", pool: "fast", gpus: 4}, {team: "b", pool: "slow", gpus: 1}, {team: "b", gpus: 1}},
			"1 nodes:3gpu, try, 2 line:1gpu",
		},
		"a node that is too small for the earlier one is other room": {
			stage{nodes: []node{{"x", "", 4, 16}, {"y", "", 2, 16}}, running: []pods{{team: "c", node: "x", gpus: 4}}}, []pods{{team: "a", gpus: 4}, {team: "b", gpus: 2}},
			"1 nodes:4gpu, try",
		},
		"a later one waits while it could get the node of one that starts": {
			stage{nodes: twoPools, running: busy}, []pods{{team: "a", gpus: 4}, {team: "b", gpus: 1}},
			"try, 2 line:1gpu",
		},
		"or while the one that starts could get its node": {
			stage{nodes: twoPools}, []pods{{team: "a", gpus: 1}, {team: "b", pool: "slow", gpus: 4}},
			"try, 1",
		},
		"a wait for the own quota holds up only the own workspace": {
			stage{nodes: twoPools, running: []pods{{team: "a", node: "x", gpus: 3}, {team: "c", node: "y", gpus: 3}}, quotas: map[string]int64{"a": 4}},
			[]pods{{team: "a", gpus: 4}, {team: "a", gpus: 1}, {team: "a", cpus: 1}, {team: "b", count: 2, gpus: 1}},
			"1 quota:3gpu nodes:3gpu, 2 line:1gpu, try, try",
		},
		"and not through a later request of its own that lacks nodes": {
			stage{nodes: twoPools, running: []pods{{team: "a", node: "y", gpus: 1}, {team: "c", node: "x", gpus: 3}}, quotas: map[string]int64{"a": 3}},
			[]pods{{team: "a", gpus: 3}, {team: "a", pool: "fast", gpus: 2}, {team: "b", pool: "fast", gpus: 1}},
			"1 quota:1gpu, 2 nodes:1gpu, try",
		},
		"one that lacks nodes beyond its own workspace's keeps them": {
			stage{nodes: oneNode, running: []pods{{team: "a", node: "x", gpus: 1}, {team: "c", node: "x", gpus: 2}}, quotas: map[string]int64{"a": 4}},
			[]pods{{team: "a", gpus: 4}, {team: "b", gpus: 1}},
			"1 quota:1gpu nodes:3gpu, 2 line:1gpu",
		},
		"a wait for nodes keeps the quota too": {
			stage{nodes: twoPools, running: busy, quotas: map[string]int64{"a": 4}}, []pods{{team: "a", pool: "fast", gpus: 4}, {team: "a", pool: "slow", gpus: 1}},
			"1 nodes:3gpu, 2 line:1gpu",
		},
		"what can never fit holds up nobody": {
			stage{nodes: oneNode, running: busy, quotas: map[string]int64{"a": 3}}, []pods{{team: "a", gpus: 4}, {team: "b", count: 2, gpus: 3}, {team: "b", pool: "gone", gpus: 1}, {team: "a", gpus: 1}},
			"never, never, never, try",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, standing := range room.Order(c.cluster(t), wants(c.line)) {
				got = append(got, brief(standing))
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("got  %s\nwant %s", strings.Join(got, ", "), c.want)
			}
		})
	}
}

func TestOperationsInFlightHaveTheirRoom(t *testing.T) {
	c := stage{nodes: twoPools, running: []pods{{team: "c", node: "x", gpus: 3}}, quotas: map[string]int64{"a": 4}}.cluster(t)
	c.InFlight = []held.Hold{{Namespace: "a", Release: "first", Pods: []held.Pods{{Node: "y", Count: 1, Each: pods{gpus: 4}.size().Requests}}}}
	for want, p := range map[string]pods{
		"1 nodes:1gpu": {team: "b", gpus: 2},
		"1 quota:1gpu": {team: "a", pool: "fast", gpus: 1},
		"try":          {team: "b", pool: "fast", gpus: 1},
		// It could be put on the node that the operation needs.
		"1": {team: "b", gpus: 1},
	} {
		if got := brief(room.Order(c, []room.Want{p.want()})[0]); got != want {
			t.Errorf("%+v: got %s, want %s", p, got, want)
		}
	}
}

func TestARequestThatHasStartedKeepsItsPlace(t *testing.T) {
	c := stage{nodes: twoPools, running: []pods{{team: "c", node: "x", gpus: 3}}}.cluster(t)
	for _, waited := range []bool{false, true} {
		c.InFlight = []held.Hold{{Namespace: "a", Release: "first", Waited: waited, Pods: []held.Pods{{Node: "y", Count: 1, Each: pods{gpus: 4, cpus: 8}.size().Requests}}}}
		for p, inTheWay := range map[pods]bool{{gpus: 1}: true, {cpus: 9}: true, {gpus: 1, pool: "fast"}: false, {cpus: 8}: false} {
			if got := room.NewGate(c, nil).Passes(p.want()); (got != nil) != (waited && inTheWay) {
				t.Errorf("waited %t, %+v: got %+v", waited, p, got)
			}
		}
	}
}

// Of 16 CPUs, the holder of the GPUs has 12 and the earlier request wants 14.
func TestTheQuotaThatComesBackWithGPUsIsFree(t *testing.T) {
	c := stage{nodes: []node{{"x", "", 8, 64}}, running: []pods{{team: "b", node: "x", gpus: 4, cpus: 12}}, quotas: map[string]int64{"b": 4}}.cluster(t)
	c.Quotas["b"][0].Spec.Hard["cpu"] = amounts(0, 16)["cpu"]
	want := func(p pods) room.Want {
		w := p.want()
		w.Quota = append(w.Quota, room.Key{Quota: "workspace", Resource: "cpu", Least: p.cpus * 1000, Most: p.cpus * 1000, Takes: p.cpus * 1000})
		return w
	}
	gate := room.NewGate(c, []room.Want{want(pods{team: "b", gpus: 4, cpus: 14})})
	for cpus, behind := range map[int64]int{2: 0, 3: 1} {
		if got := gate.Passes(want(pods{team: "b", cpus: cpus})); len(got) != behind {
			t.Errorf("%d CPUs: got %+v", cpus, got)
		}
	}
}

func TestATightWantKeepsItsPeak(t *testing.T) {
	gang := pods{team: "a", count: 4, gpus: 1}.want()
	gang.Pods[0].Phase = room.Job
	c := stage{nodes: oneNode, running: []pods{{team: "c", node: "x", gpus: 2}}}.cluster(t)
	for tight, want := range map[bool]int{false: 0, true: 1} {
		gang.Tight = tight
		if got := room.NewGate(c, []room.Want{gang}).Passes(pods{team: "b", gpus: 1}.want()); len(got) != want || !room.Order(c, []room.Want{gang})[0].Try {
			t.Errorf("tight %t: got %+v", tight, got)
		}
	}
}

func TestTheDigestFollowsOnlyTheRoomThatARequestSees(t *testing.T) {
	digest := func(running ...pods) uint64 {
		return room.Order(stage{nodes: twoPools, running: running}.cluster(t), []room.Want{pods{team: "a", pool: "fast", gpus: 1}.want()})[0].Room
	}
	if empty := digest(); empty != digest(pods{team: "c", node: "y", gpus: 1}) || empty == digest(pods{team: "c", node: "x", gpus: 1}) {
		t.Error("the digest must change with its own pool alone")
	}
}

func TestWhenRoomComesBack(t *testing.T) {
	hour := func(h int) time.Time { return time.Date(2030, 1, 1, h, 0, 0, 0, time.UTC) }
	c := stage{nodes: twoPools, quotas: map[string]int64{"c": 4}, running: []pods{
		{team: "c", name: "early", node: "x", gpus: 2}, {team: "c", name: "late", node: "x", gpus: 2},
		{team: "d", name: "slow", node: "y", gpus: 4}, {team: "d", name: "web", node: "x", cpus: 1},
	}}.cluster(t)
	line := []pods{{team: "a", pool: "fast", gpus: 3}, {team: "b", pool: "fast", gpus: 1}, {team: "b", pool: "fast", gpus: 1}, {team: "c", pool: "slow", gpus: 4}}
	expiries := []room.Expiry{
		{Namespace: "c", Release: "late", At: hour(16)}, {Namespace: "d", Release: "web", At: hour(13)},
		{Namespace: "c", Release: "early", At: hour(14)}, {Namespace: "d", Release: "other", At: hour(15), Pods: []string{"slow-2"}},
	}
	var got []string
	for _, s := range room.Forecast(c, wants(line), expiries) {
		text := fmt.Sprint(s.RoomAt.Hour(), ":")
		for _, back := range s.ComesBack {
			text += fmt.Sprintf(" %s@%d", &back.Amount, back.At.Hour())
		}
		got = append(got, text)
	}
	if want := []string{"16: 2@14 2@16", "16: 2@14 2@16", "0: 2@14 2@16", "16: 2@14 4@15 2@16"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A want that is stored must read the same in every later version.
func TestTheStoredFormat(t *testing.T) {
	const stored = `{"namespace":"a","release":"chat","quota":[{"quota":"workspace","resource":"requests.cpu","has":1,"least":2,"most":3,"takes":4}],` +
		`"pods":[{"count":2,"phase":"job","gang":"RayJob/a","placement":"{}","requests":{"cpu":500},"shares":{"containers":[{"cards":1,"memory":2,"percentage":3,"cores":4}],"picks":{"a":"b"}},` +
		`"devices":[[{"class":"gpu","selectors":["true"],"count":1,"consumes":{"memory":1}}]],"apart":true,"priority":1,"neverPreempts":true,"perNode":true,"elastic":true,"beside":["old@"]}],` +
		`"leaving":[{"kind":"ReplicaSet","name":"old@","pods":1}],"staying":[{"kind":"Job","name":"run@","pods":1}],"upgrade":true,"tight":true,"accelerators":{"nvidia.com/gpu":0.5}}`
	var want room.Want
	if err := json.Unmarshal([]byte(stored), &want); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(want); err != nil || string(again) != stored {
		t.Errorf("got %s, %v", again, err)
	}
}

// BenchmarkOrder has 500 requests of 64 sizes wait for full nodes of 8 GPUs, each with 8 pods.
func BenchmarkOrder(b *testing.B) {
	var line []pods
	for i := range int64(500) {
		line = append(line, pods{team: fmt.Sprint("team", i%50), name: fmt.Sprint(i), gpus: 1 + i%8, cpus: 1 + i/8%8})
	}
	for _, nodes := range []int{4, 1000} {
		s, all := stage{quotas: map[string]int64{}}, wants(line)
		var expiries []room.Expiry
		for i := range nodes * 8 {
			if i%8 == 0 {
				s.nodes = append(s.nodes, node{fmt.Sprint("n", i/8), "", 8, 64})
			}
			p := pods{team: fmt.Sprint("team", i%50), name: fmt.Sprint("running", i), node: fmt.Sprint("n", i/8), gpus: 1, cpus: 4}
			s.running, s.quotas[p.team] = append(s.running, p), 400
			expiries = append(expiries, room.Expiry{Namespace: p.team, Release: p.name, At: time.Unix(int64(i+1), 0)})
		}
		c := s.cluster(b)
		b.Run(fmt.Sprintf("order/%d-nodes", nodes), func(b *testing.B) {
			for b.Loop() {
				room.Order(c, all)
			}
		})
		b.Run(fmt.Sprintf("forecast/%d-nodes", nodes), func(b *testing.B) {
			for b.Loop() {
				room.Forecast(c, all, expiries)
			}
		})
	}
}
