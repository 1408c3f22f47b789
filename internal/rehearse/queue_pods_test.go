package rehearse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/rehearse"
)

// served is a workload named a, whose pods take 1 CPU each.
func served(kind string, replicas int) app {
	return app{kind: kind, name: "a", replicas: replicas, milliCPU: 1000}
}

func (a app) queued() string { return labelled(a.manifest(), inQueue) }

// admitted is running, as Kueue leaves it. Only the queue's status counts it.
func (a app) admitted() []string {
	objects := a.running("big")
	marks := "labels: {app: a, kueue.x-k8s.io/managed: \"true\", " + inQueue + "}, annotations: {kueue.x-k8s.io/pod-suspending-parent: " + strings.ToLower(a.kind) + "}"
	for i := range objects {
		objects[i] = strings.Replace(objects[i], "labels: {app: a}", marks, 1)
	}
	objects[0] = strings.TrimSuffix(labelled(objects[0], inQueue), "}") + fmt.Sprintf(", status: {readyReplicas: %d}}", a.replicas)
	return objects
}

func TestKueueAdmitsPods(t *testing.T) {
	own, busy := clusterQueue("own", "4", 0), clusterQueue("own", "4", 2)
	byDefault := kueue("LocalQueue", "default", "spec: {clusterQueue: own}")
	second := func(manifest string) string {
		return "\n---\n" + strings.Replace(manifest, "{name: a,", "{name: b,", 1)
	}
	cron := `{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: "@daily", jobTemplate: {metadata: {labels: {` + inQueue + `}}, spec: {parallelism: 5,
template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {limits: {cpu: 1}}}]}}}}}}`
	bare := func(cpu int) string { return strings.Replace(runningPod("a", inQueue, cpu), "nodeName: big,", "", 1) }
	cases := map[string]queueCase{
		"a bare pod":                             {[]string{own}, bare(4), ""},
		"no bare pod that is too large":          {[]string{own}, bare(5), never},
		"no CronJob's Job that is too large":     {[]string{own}, cron, "warning queue/never-admitted"},
		"a DaemonSet's by default":               {[]string{clusterQueue("own", "0", 0), byDefault}, served("DaemonSet", 1).manifest(), never},
		"not by a DaemonSet's own label":         {[]string{clusterQueue("own", "0", 0)}, served("DaemonSet", 1).queued(), ""},
		"after the release's own Job":            {[]string{own}, queuedJob(inQueue, 4, "") + second(served("Deployment", 4).queued()), waits},
		"not of two that are too large together": {[]string{own}, served("Deployment", 3).queued() + second(served("Deployment", 2).queued()), never},
		"that count against a quota while gated": {[]string{clusterQueue("own", "4", 4), quota("requests.cpu: 2")}, served("Deployment", 3).queued(), "error quota/exceeded, " + waits},
	}
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		four := served(kind, 4).queued()
		for name, c := range map[string]queueCase{
			"now":                              {[]string{own}, four, ""},
			"later":                            {[]string{busy}, four, waits},
			"never":                            {[]string{own}, served(kind, 5).queued(), never},
			"never, in a busy queue":           {[]string{busy}, served(kind, 5).queued(), never},
			"by the default queue":             {[]string{own, byDefault}, served(kind, 5).manifest(), never},
			"with a toleration":                {[]string{own, strings.Replace(node("big", 16), "status:", "spec: {taints: [{key: k, effect: NoSchedule}]}, status:", 1), flavor("tolerations: [{key: k, operator: Exists}]")}, four, ""},
			"onto nodes that are full for now": {[]string{own, runningPod("x", "", 15)}, four, "warning schedule/resources"},
			"onto nodes that are too small":    {[]string{own, node("big", 3), runningPod("x", "", 2)}, four, "error schedule/resources"},
			"past an admission check":          {[]string{node("big", 0), clusterQueue("own", "4", 0, "admissionChecks: [c]")}, four, "unchecked"},
		} {
			cases["of a "+kind+" "+name] = c
		}
	}
	checkQueues(t, cases)
}

func TestKueueOnUpgrades(t *testing.T) {
	const immutable = "error upgrade/immutable-field"
	changed := func(a app, spec string) app {
		a.image, a.spec = 2, spec
		return a
	}
	web, db := served("Deployment", 2), served("StatefulSet", 2)
	in := func(a app, quota string, used int, spec ...string) []string {
		return append(a.admitted(), clusterQueue("own", quota, used, spec...))
	}
	larger := db
	larger.milliCPU = 1500
	cases := map[string]queueCase{
		"an unchanged Deployment":         {in(web, "2", 2), web.queued(), ""},
		"more replicas":                   {in(web, "3", 2), served("Deployment", 3).queued(), ""},
		"too many replicas":               {in(web, "3", 2), served("Deployment", 4).queued(), never},
		"a surge that fits":               {in(web, "3", 2), changed(web, "").queued(), ""},
		"a surge that waits for others":   {in(web, "3", 3), changed(web, "").queued(), waits},
		"a surge that never fits":         {in(web, "2", 2), changed(web, "").queued(), "error queue/rollout-blocked"},
		"a rollout without a surge":       {in(web, "2", 2), changed(web, "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}},").queued(), ""},
		"another queue":                   {in(web, "9", 2), labelled(web.manifest(), "kueue.x-k8s.io/queue-name: other"), immutable},
		"a new priority":                  {in(web, "9", 2), labelled(web.manifest(), inQueue+", "+urgent), immutable},
		"a StatefulSet's new image":       {in(db, "2", 2, "queueingStrategy: StrictFIFO"), changed(db, "").queued(), ""},
		"a StatefulSet's new replicas":    {in(db, "9", 2), served("StatefulSet", 3).queued(), immutable},
		"a StatefulSet scaled to nothing": {in(db, "9", 2), served("StatefulSet", 0).queued(), ""},
		"a StatefulSet's new requests":    {in(db, "9", 2), larger.queued(), immutable},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			expect(t, run(t, c.cluster(t), manifests(t, c.manifest)), c.want)
			if strings.Contains(c.manifest, "Deployment") {
				c.objects = slices.Concat(c.objects, []string{booked("team", "a-0", "own", 0, 1), booked("team", "a-1", "own", 0, 1)})
				expect(t, run(t, c.cluster(t), manifests(t, c.manifest)), c.want)
			}
		})
	}
}

func TestKueueCountsAJobOnce(t *testing.T) {
	const owner = "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: a, uid: a, controller: true}]"
	job := func(pods int, spec string) string {
		return strings.Replace(queuedJob(inQueue, pods, ""), "template: {", spec+" manualSelector: true, selector: {matchLabels: {job: a}}, template: {metadata: {labels: {job: a}}, ", 1)
	}
	pod := strings.Replace(runningPod("a-0", "job: a", 1), "metadata: {", "metadata: {"+owner+", ", 1)
	itsPlace := `{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {namespace: team, name: job-a, ` + owner + `}, spec: {queueName: q}}`
	const strict = "queueingStrategy: StrictFIFO"
	for name, c := range map[string]queueCase{
		"that runs":                {[]string{clusterQueue("own", "1", 1), job(1, ""), pod}, job(1, ""), ""},
		"that grows":               {[]string{clusterQueue("own", "2", 1), job(1, ""), pod}, job(2, ""), ""},
		"that grows too much":      {[]string{clusterQueue("own", "2", 1), job(1, ""), pod}, job(3, ""), never},
		"that is first in line":    {[]string{clusterQueue("own", "2", 0, strict), job(3, "suspend: true,"), itsPlace}, job(2, ""), ""},
		"whose Workload is unseen": {[]string{clusterQueue("own", "2", 0, strict), job(3, "suspend: true,")}, job(2, ""), ""},
		"that still waits":         {[]string{clusterQueue("own", "2", 2), job(2, "suspend: true,"), itsPlace}, job(2, ""), waits},
	} {
		t.Run(name, func(t *testing.T) { expect(t, run(t, c.cluster(t), manifests(t, c.manifest)), c.want) })
	}
}

func TestAnEarlierReleaseHoldsItsQueue(t *testing.T) {
	snap := queueCase{objects: []string{clusterQueue("own", "4", 0)}}.cluster(t)
	world, _ := apply(t, rehearse.NewWorld(snap), manifests(t, served("Deployment", 3).queued()))
	for manifest, want := range map[string]string{queuedJob(inQueue, 1, ""): "", queuedJob(inQueue, 2, ""): waits, served("Deployment", 4).queued(): ""} {
		_, result := apply(t, world, manifests(t, manifest))
		expect(t, result, want)
	}
}
