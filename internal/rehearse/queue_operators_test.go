package rehearse_test

import (
	"slices"
	"strings"
	"testing"
)

// queuedRay has the rayStartParams without which Kueue's webhook spoils it.
func queuedRay(manifest string) string {
	return labelled(strings.ReplaceAll(manifest, "template: {spec", "rayStartParams: {}, template: {spec"), inQueue)
}

func TestKueueAdmitsTheOperatorsKinds(t *testing.T) {
	const refused, shutdown = "error queue/refused", "shutdownAfterJobFinishes: true, submissionMode: HTTPMode"
	five, busy := []string{clusterQueue("own", "5", 0)}, []string{clusterQueue("own", "5", 1)}
	cluster, groups := queuedRay(ray("", "replicas: 2", 2)), labelled(lws("", 2, 2, 1), inQueue)
	checkQueues(t, map[string]queueCase{
		"a RayCluster, without what KubeRay adds":       {five, cluster, ""},
		"a RayCluster later":                            {busy, cluster, waits},
		"a RayCluster never":                            {five, queuedRay(ray("", "replicas: 3", 2)), never},
		"a RayCluster that its quota then refuses":      {append(busy[:1:1], quota("requests.cpu: 4")), cluster, "error quota/exceeded, " + waits},
		"a RayCluster onto nodes that are full for now": {append(five[:1:1], runningPod("x", "", 14)), cluster, "warning schedule/resources"},
		"no RayCluster that scales itself":              {five, queuedRay(ray("enableInTreeAutoscaling: true", "replicas: 1", 1)), refused},
		"no RayCluster without rayStartParams":          {five, labelled(ray("", "replicas: 1", 1), inQueue), "error api/cluster-refused"},
		"a RayJob":                                      {five, queuedRay(rayJob(shutdown, 2)), ""},
		"a RayJob never":                                {five, queuedRay(rayJob(shutdown, 3)), never},
		"no RayJob that keeps its cluster":              {five, queuedRay(rayJob("", 2)), refused},
		"a RayService never":                            {five, queuedRay(rayService("", 3, 2)), never + ", unchecked"},
		"each group":                                    {five, groups, ""},
		"a group later":                                 {[]string{clusterQueue("own", "4", 1)}, groups, waits},
		"the last group never":                          {five, labelled(lws("", 3, 2, 1), inQueue), never},
		"no group that is too large":                    {five, labelled(lws("", 1, 6, 1), inQueue), never},
	})
}

func TestKueueOnTheOperatorsUpgrades(t *testing.T) {
	const surge = "maxSurge: 1, maxUnavailable: 0"
	rays := func(quota string, more ...string) []string {
		return slices.Concat(rayPods("a"), []string{queuedRay(ray("", "replicas: 2", 2)), clusterQueue("own", quota, 5)}, more)
	}
	groups := func(quota string) []string {
		objects := runningLWS(2)
		objects[0] = labelled(objects[0], inQueue)
		return append(objects, clusterQueue("own", quota, 6))
	}
	next := func(spec string, groups, size, cpu int) string {
		return labelled(strings.ReplaceAll(lws(spec, groups, size, cpu), "image: app", "image: next"), inQueue)
	}
	port := func(manifest, more string) string {
		return with(manifest, "name: main,", "name: main, ports: [{containerPort: 80"+more+"}],")
	}
	newImage := strings.ReplaceAll(queuedRay(ray("", "replicas: 2", 2)), "image: app", "image: next")
	for name, c := range map[string]queueCase{
		"a RayCluster that grows":                               {rays("7"), queuedRay(ray("", "replicas: 3", 2)), "unchecked"},
		"a RayCluster that grows after a wait":                  {rays("7", inLine("team", 3)), queuedRay(ray("", "replicas: 3", 2)), waits},
		"a RayCluster that shrinks":                             {rays("5"), queuedRay(ray("", "replicas: 1", 2)), ""},
		"a RayCluster that grows too much":                      {rays("6"), queuedRay(ray("", "replicas: 3", 2)), never},
		"a RayCluster's new image":                              {rays("5"), newImage, ""},
		"a RayCluster that loses its quota to the next in line": {rays("5", inLine("team", 3)), newImage, waits},
		"or to one of another namespace":                        {rays("5", inLine("other", 3)), newImage, waits},
		"a RayCluster that only lacks its defaults":             {append(rays("5", inLine("team", 3)), with(port(rays("5")[3], ", protocol: TCP"), "replicas: 2", "replicas: 2, numOfHosts: 1")), port(rays("5")[3], ""), ""},
		"groups that roll":                                      {groups("6"), next("", 2, 2, 2), ""},
		"one more group":                                        {groups("9"), labelled(lws("", 3, 2, 2), inQueue), ""},
		"one group too many":                                    {groups("8"), labelled(lws("", 3, 2, 2), inQueue), never},
		"a surge that never fits":                               {groups("8"), next(rolling(surge), 2, 2, 2), "error queue/rollout-blocked"},
		"a surge that fits":                                     {groups("9"), next(rolling(surge), 2, 2, 2), "unchecked"},
		"a port that only lacks its default":                    {slices.Concat(groups("6"), []string{port(groups("6")[0], ", protocol: TCP")}), port(groups("6")[0], ""), ""},
		"larger groups":                                         {groups("99"), next("", 2, 3, 2), never},
		"larger pods":                                           {groups("99"), next("", 2, 2, 3), "error upgrade/immutable-field"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, run(t, c.cluster(t), manifests(t, c.manifest)), c.want) })
	}
}
