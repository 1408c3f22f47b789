package rehearse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// runningLWS has groups of a leader of 1 CPU and a worker of 2.
func runningLWS(groups int) []string {
	objects := []string{lws("", groups, 2, 2)}
	for group := range groups {
		labels := fmt.Sprintf(`%[1]s/name: a, %[1]s/group-index: "%d", %[1]s/worker-index: `, "leaderworkerset.sigs.k8s.io", group)
		objects = append(objects, runningPod(fmt.Sprint("a-", group), labels+`"0"`, 1), runningPod(fmt.Sprint("a-", group, "-1"), labels+`"1"`, 2))
	}
	return objects
}

func rolling(limits string) string {
	return "rolloutStrategy: {rollingUpdateConfiguration: {" + limits + "}}"
}

func TestALeaderWorkerSet(t *testing.T) {
	const blocked = "error quota/rollout-blocked"
	surge, one, two := rolling("maxSurge: 1, maxUnavailable: 0"), runningLWS(1), runningLWS(2)
	inGroup := func(field string, size int) string { return with(lws("", 1, size, 1), "{size", "{"+field+", size") }
	runOperatorCases(t, map[string]operatorCase{
		"includes its leader":               {"10", nil, lws("", 2, 3, 2), ""},
		"is over the quota":                 {"9", nil, lws("", 2, 3, 2), exceeded},
		"has no room for a leader":          {"0", nil, lws("startupPolicy: LeaderReady", 1, 3, 2), exceeded},
		"has nothing to surge at first":     {"6", nil, lws(surge, 2, 2, 2), ""},
		"has one Service":                   {`9", services: "1`, nil, lws("", 2, 2, 2), ""},
		"has one for each group":            {`9", services: "1`, nil, lws("networkConfig: {subdomainPolicy: UniquePerReplica}", 2, 2, 2), exceeded},
		"could replace no group":            {"9", nil, lws(rolling(`maxUnavailable: "10%"`), 2, 2, 2), refused},
		"lacks a class for its claims":      {"9", nil, inGroup("volumeClaimTemplates: [{metadata: {name: d}, spec: {storageClassName: x, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]", 2), "error reference/missing-storage-class"},
		"lacks an account for all its pods": {"9", nil, strings.ReplaceAll(lws("", 1, 2, 1), "{containers", "{serviceAccountName: x, containers"), "error reference/missing-service-account"},
		"has subgroups":                     {"9", nil, inGroup("subGroupPolicy: {subGroupSize: 2}", 5), ""},
		"has uneven subgroups":              {"9", nil, inGroup("subGroupPolicy: {subGroupSize: 3}", 5), refused},
		"has the longest safe name":         {"9", nil, withLongName(lws("", 1, 2, 2), 50), ""},
		"may have too long a name":          {"9", nil, withLongName(lws("", 1, 2, 2), 51), "unchecked, warning api/operator-refuses"},
		"has too long a name":               {"9", nil, withLongName(lws("", 1, 2, 2), 53), refused},

		"stays as it is":                    {"6", two, lws(surge, 2, 2, 2), ""},
		"is replaced in place":              {"6", two, lws("", 2, 3, 1), ""},
		"has no room for its last group":    {"7", two, lws("", 2, 2, 3), exceeded},
		"has one larger group for two":      {"6", two, lws("", 1, 2, 5), ""},
		"grows before it changes":           {"6", two, lws("", 3, 2, 1), blocked},
		"surges":                            {"8", two, lws(surge, 2, 2, 1), ""},
		"cannot surge":                      {"7", two, lws(surge, 2, 2, 1), blocked},
		"cannot make the surge's leader":    {"6", two, lws(rolling("maxSurge: 1"), 2, 2, 1), blocked},
		"can make only the surge's leader":  {"7", two, lws(rolling("maxSurge: 1"), 2, 2, 1), ""},
		"needs no surge for its only group": {"3", one, lws(rolling("maxSurge: 1"), 1, 2, 1), ""},
		"has no nodes to surge on":          {"99", one, lws(surge, 1, 2, 14), "error schedule/rollout-blocked"},
		"stops at its partition":            {"7", two, lws(rolling("partition: 1"), 2, 2, 3), kept},
		"gets subgroups late":               {"9", one, inGroup("subGroupPolicy: {subGroupSize: 2}", 2), immutable},
		"gets claims late":                  {"9", one, inGroup("volumeClaimTemplates: [{metadata: {name: d}}]", 2), immutable},
	})
}

// racks has a node of 1 CPU for each letter, in the rack of that name.
func racks(letters string) (nodes []string) {
	for i, rack := range strings.Split(letters, "") {
		nodes = append(nodes, with(node(fmt.Sprint("node-", i), 1), "{name", "{labels: {rack: "+rack+"}, name"))
	}
	return nodes
}

func TestAGroupKeepsToADomainOfItsOwn(t *testing.T) {
	const race = "warning schedule/race"
	for _, c := range []struct {
		racks        string
		groups, size int
		want         string
	}{
		{"aabb", 2, 2, ""},
		{"aabb", 1, 2, ""},
		{"aabb", 1, 3, "error schedule/resources"},
		{"aaaabbbb", 3, 2, "error schedule/pod-affinity"},
		{"abcdefghijj", 1, 2, race},
		{"aabbccd", 1, 2, race},
		{"abcdd", 2, 2, "error schedule/resources"},
	} {
		t.Run(fmt.Sprint(c.groups, " of ", c.size, " in ", c.racks), func(t *testing.T) {
			set := with(lws("", c.groups, c.size, 1), "{name: a", "{annotations: {leaderworkerset.sigs.k8s.io/exclusive-topology: rack}, name: a")
			expect(t, run(t, cluster(t, slices.Concat(operators, racks(c.racks))...), manifests(t, set)), c.want)
		})
	}
}

func TestASurgeShowsInTheQuotasPeak(t *testing.T) {
	snap := cluster(t, slices.Concat(operators, runningLWS(2), []string{node("big", 16), quota(`requests.cpu: "12"`)})...)
	use := run(t, snap, manifests(t, lws(rolling("maxSurge: 1, maxUnavailable: 0"), 2, 2, 3))).Quota[0]
	if got := fmt.Sprint(&use.Before, &use.Peak, &use.After); got != "6 12 8" {
		t.Errorf("before, peak and after are %s", got)
	}
}

// Two groups and one that surges want six places of four. The rollout ends only if no third leader takes a worker's.
func TestASurgeOnFullNodesIsARace(t *testing.T) {
	var running []string
	for _, object := range runningLWS(2) {
		if strings.Contains(object, "name: a-1") {
			object = with(object, "nodeName: big", "nodeName: other")
		}
		running = append(running, strings.ReplaceAll(object, `cpu: "2"`, `cpu: "1"`))
	}
	next := strings.ReplaceAll(lws(rolling("maxSurge: 1"), 2, 2, 1), "image: app", "image: next")
	expect(t, run(t, cluster(t, slices.Concat(operators, running, []string{node("big", 2), node("other", 2)})...), manifests(t, next)), "warning schedule/race")
}
