package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	helm "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

// watched gives each document the type that its watch would.
func watched(t *testing.T, documents []string) (all []clustercache.Object) {
	objects, err := snapshot.ParseManifest(strings.Join(documents, "\n---\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range objects {
		from := &clustercache.Watch{Kind: object.GroupVersionKind().GroupKind(), Model: kinds.All.Of(object.Unstructured)}
		var typed any = object.Unstructured
		content := object.Object
		if builtIn, err := scheme.Scheme.New(object.GroupVersionKind()); err == nil {
			typed = builtIn
		} else if from.Kind == snapshot.Workload {
			typed = &kueue.Workload{}
		} else if from.Model == nil {
			typed, content = &metav1.ObjectMeta{}, content["metadata"].(map[string]any)
		}
		if typed != any(object.Unstructured) {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed); err != nil {
				t.Fatal(err)
			}
		}
		all = append(all, clustercache.Object{Object: typed.(metav1.Object), From: from})
	}
	return all
}

func TestObserve(t *testing.T) {
	top := func(version, kind, metadata, rest string) string {
		return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: a, uid: a, %s}, %s}`, version, kind, metadata, rest)
	}
	below := func(version, kind, uid, rest string) string {
		return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s, uid: %[3]s, ownerReferences: [{uid: a, controller: true}]}, %s}`, version, kind, uid, rest)
	}
	set := func(rest string) string { return top("apps/v1", "StatefulSet", "", rest) }
	job := func(rest string) string { return top("batch/v1", "Job", "", rest) }
	pod := func(rest string) string { return below("v1", "Pod", "pod", rest) }
	request := func(rest string) string { return below("kueue.x-k8s.io/v1beta2", "Workload", "request", rest) }
	// This pod started at noon, and has been not ready since a time of that day.
	unready := func(since, containers string) string {
		return pod(`status: {phase: Running, startTime: "2026-03-02T12:00:00Z", conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-03-02T` + since + `:00Z"}], containerStatuses: [` + containers + `]}`)
	}
	ran := func(from, to string) string {
		return `{restartCount: 3, lastState: {terminated: {startedAt: "2026-03-02T` + from + `:00Z", finishedAt: "2026-03-02T` + to + `:00Z"}}}`
	}
	const noNode = `status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]`
	var (
		readyPod  = pod(`status: {conditions: [{type: Ready, status: "True"}]}`)
		upSet     = set(`status: {readyReplicas: 1, updatedReplicas: 1}`)
		queuedJob = top("batch/v1", "Job", "labels: {kueue.x-k8s.io/queue-name: team}", "spec: {suspend: true}")
		cron      = top("batch/v1", "CronJob", "", "spec: {}")
		custom    = top("example.com/v1", "Trainer", "", "spec: {}")
		lowered   = `annotations: {berth.sh/stopped: '{"failed": true, "fields": [{"path": ["spec", "replicas"], "was": 3, "set": %d}]}'}`
	)
	for name, c := range map[string]struct {
		objects  []string
		want     phase
		patience time.Duration
	}{
		"ready":                                   {objects: []string{upSet, readyPod}, want: ready},
		"a status that lags":                      {objects: []string{upSet, pod(`status: {}`)}, want: starting},
		"a pod that was restarted":                {objects: []string{upSet, pod(`status: {containerStatuses: [{restartCount: 1}]}`)}, want: starting},
		"a loop between two crashes":              {objects: []string{upSet, unready("12:00", ran("12:04", "12:05"))}, want: faulty},
		"a restart after a long run":              {objects: []string{upSet, unready("18:00", ran("12:05", "18:00"))}, want: starting, patience: lapseTime},
		"a loop that is long past":                {objects: []string{upSet, unready("18:00", ran("12:04", "12:05"))}, want: starting, patience: lapseTime},
		"a model loads":                           {objects: []string{upSet, unready("12:00", "")}, want: starting, patience: loadTime},
		"a pod that does not go":                  {objects: []string{upSet, strings.Replace(readyPod, "uid: pod", `uid: pod, deletionTimestamp: "2026-03-02T12:00:00Z"`, 1)}, want: starting, patience: lapseTime},
		"a ReplicationController without its pod": {objects: []string{top("v1", "ReplicationController", "", "spec: {}")}, want: stalled, patience: controllerTime},
		"a Job works without being ready":         {objects: []string{job(`spec: {}`), unready("13:00", "")}, want: starting},
		"a Job's pod cannot mount":                {objects: []string{job(`spec: {}`), unready("12:00", "{state: {waiting: {reason: ContainerCreating}}}")}, want: starting, patience: loadTime},
		"a missing Secret":                        {objects: []string{upSet, pod(`status: {containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError}}}]}`)}, want: faulty},
		"no node":                                 {objects: []string{upSet, pod(`spec: {schedulerName: default-scheduler}, ` + noNode + `}`)}, want: unplaced},
		"a nominated node":                        {objects: []string{upSet, pod(`spec: {schedulerName: default-scheduler}, ` + noNode + `, nominatedNodeName: gpu}`)}, want: starting},
		"a batch scheduler":                       {objects: []string{upSet, pod(`spec: {schedulerName: volcano}, ` + noNode + `}`)}, want: starting},
		"pods in turn":                            {objects: []string{set(`spec: {replicas: 2}`), pod(`status: {}`)}, want: starting},
		"a pod is lacking":                        {objects: []string{set(`spec: {replicas: 2, minReadySeconds: 30}`), readyPod}, want: stalled, patience: controllerTime + 30*time.Second},
		"scaled to zero":                          {objects: []string{set(`spec: {replicas: 0}`)}, want: off},
		"lowered by a failure":                    {objects: []string{top("apps/v1", "StatefulSet", fmt.Sprintf(lowered, 1), `spec: {replicas: 1}`), readyPod}, want: faulty},
		"raised again since":                      {objects: []string{top("apps/v1", "StatefulSet", fmt.Sprintf(lowered, 0), `spec: {replicas: 1}, status: {readyReplicas: 1, updatedReplicas: 1}`), readyPod}, want: ready},
		"a DaemonSet without nodes":               {objects: []string{top("apps/v1", "DaemonSet", "", "spec: {}")}, want: ready},
		"a DaemonSet that is stopped":             {objects: []string{top("apps/v1", "DaemonSet", "", `spec: {template: {spec: {nodeSelector: {berth.sh/stopped: "true"}}}}`)}, want: off},

		"a Job runs":              {objects: []string{job(`spec: {}`), readyPod}, want: ready},
		"a Job is refused a pod":  {objects: []string{job(`spec: {parallelism: 2}`), readyPod}, want: stalled, patience: controllerTime},
		"a Job backs off":         {objects: []string{job(`status: {failed: 1}`)}, want: stalled, patience: jobBackoffTime},
		"a Job is about to end":   {objects: []string{job(`spec: {}`), pod(`status: {phase: Succeeded}`)}, want: starting},
		"a Job runs elsewhere":    {objects: []string{job(`spec: {managedBy: kueue.x-k8s.io/multikueue}`)}, want: starting},
		"a Job is suspended":      {objects: []string{job(`spec: {suspend: true}`)}, want: off},
		"a Job is paused":         {objects: []string{job(`spec: {parallelism: 0}`)}, want: off},
		"Kueue has yet to see it": {objects: []string{queuedJob}, want: queued},
		"Kueue holds it":          {objects: []string{queuedJob, request(`spec: {}`)}, want: queued},
		"Kueue has admitted it":   {objects: []string{queuedJob, request(`status: {conditions: [{type: Admitted, status: "True"}]}`)}, want: starting},
		"it was deactivated":      {objects: []string{queuedJob, request(`spec: {active: false}`)}, want: off},
		"Kueue holds its pod":     {objects: []string{set(`spec: {}`), pod(`spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}`), request(`spec: {}`)}, want: queued},

		"a CronJob between runs":   {objects: []string{cron}, want: ready},
		"a CronJob in a run":       {objects: []string{cron, below("batch/v1", "Job", "run", `spec: {}`)}, want: ready},
		"a CronJob after a run":    {objects: []string{cron, below("batch/v1", "Job", "run", `status: {conditions: [{type: Complete, status: "True"}]}`)}, want: ready},
		"a CronJob's run failed":   {objects: []string{cron, below("batch/v1", "Job", "run", `status: {conditions: [{type: Failed, status: "True", message: a}]}`)}, want: faulty},
		"a CronJob is suspended":   {objects: []string{top("batch/v1", "CronJob", "", "spec: {suspend: true}")}, want: off},
		"a bare pod has succeeded": {objects: []string{top("v1", "Pod", "", "status: {phase: Succeeded}")}, want: completed},
		"a bare pod has failed":    {objects: []string{top("v1", "Pod", "", "status: {phase: Failed}")}, want: failed},

		"no model, and ready pods":     {objects: []string{custom, readyPod}, want: ready},
		"no model, and failed pods":    {objects: []string{custom, pod(`status: {phase: Failed}`)}, want: failed},
		"no model, and a refused part": {objects: []string{custom, below("apps/v1", "StatefulSet", "part", `spec: {}`)}, want: stalled, patience: controllerTime},
		"a RayJob on another's cluster": {
			objects: []string{top("ray.io/v1", "RayJob", "", `spec: {clusterSelector: {a: b}, submissionMode: HTTPMode}, status: {jobDeploymentStatus: Running}`)}, want: ready,
		},
	} {
		objects := watched(t, c.objects)
		if got := familyOf(objects, true).observe(declared{Pods: 1}, objects[0]); got.phase != c.want || got.patience != c.patience || got.finishes && c.objects[0] == cron {
			t.Errorf("%s: got phase %d with a patience of %s: it %s", name, got.phase, got.patience, got.what)
		}
	}
}

func TestACustomResourceLacksThePodsThatItHadAndDidNotSeeThrough(t *testing.T) {
	var seen tracked
	for _, step := range []struct {
		generation int
		pod        string
		want       bool
	}{{1, "", false}, {1, "Running", true}, {1, "", true}, {2, "", false}, {2, "Running", true}, {2, "Succeeded", false}, {2, "", false}} {
		documents := []string{fmt.Sprintf(`{apiVersion: example.com/v1, kind: Trainer, metadata: {name: a, uid: a, generation: %d}}`, step.generation)}
		if step.pod != "" {
			documents = append(documents, `{apiVersion: v1, kind: Pod, metadata: {uid: pod, ownerReferences: [{uid: a}]}, status: {phase: `+step.pod+`}}`)
		}
		objects := watched(t, documents)
		seen.saw(refTo(objects[0]), familyOf(objects, false).sight(objects[0]))
		if got := seen.notes.Sightings[refTo(objects[0]).key()].lacksPods(objects[0]); got != step.want {
			t.Errorf("%+v: without pods, it lacks some: %v", step, got)
		}
	}
}

func TestWhatBecameOfAnObjectThatIsAbsent(t *testing.T) {
	plain, brief, running := declared{}, declared{TTL: new(int64(60))}, sighting{UID: "a", Created: noon.Add(-time.Hour)}
	ended := func(how ending) sighting { return sighting{UID: "a", Created: running.Created, Ending: how} }
	for name, c := range map[string]struct {
		declared
		seen     sighting
		deployed bool
		want     phase
	}{
		"seen to succeed":                   {plain, ended(endSucceeded), true, completed},
		"seen to fail":                      {brief, ended(endFailed), true, failed},
		"seen to be deleted":                {brief, ended(endDeleted), true, gone},
		"last seen running":                 {brief, running, true, completed},
		"gone before its time to live":      {brief, sighting{UID: "a", Created: noon.Add(-time.Second)}, true, gone},
		"without a time to live":            {plain, running, true, gone},
		"never seen":                        {brief, sighting{}, true, completed},
		"never seen, and never made either": {brief, sighting{}, false, gone},
	} {
		if got, counts := absent(c.declared, nil, c.seen, c.deployed, noon); got.phase != c.want || !counts {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAnOutlineHoldsOnlyTheReleasesOwnWorkloads(t *testing.T) {
	read := func(description string, documents ...string) *outline {
		return outlineOf(&helm.Release{Manifest: strings.Join(documents, "\n---\n"), Info: &helm.Info{Description: description}}, "team", describe(kinds.All))
	}
	const (
		web   = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: team}, spec: {replicas: 3}}`
		spare = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: spare}, spec: {replicas: 0}}`
		train = `{apiVersion: batch/v1, kind: Job, metadata: {name: train}, spec: {suspend: true, ttlSecondsAfterFinished: 0}}`
	)
	all := read("", web, spare, train, `{apiVersion: v1, kind: Secret, metadata: {name: key}}`, `not: [yaml`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: theirs, namespace: other}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: "the password is x"}}`,
		`{apiVersion: example.com/v1, kind: Trainer, metadata: {name: big}, spec: {image: app}}`,
		`{apiVersion: example.com/v1, kind: Monitor, metadata: {name: web}}`)
	want := []declared{
		{ref: ref{"apps", "Deployment", "web"}, Pods: 3},
		{ref: ref{"apps", "Deployment", "spare"}, Off: true},
		{ref: ref{"batch", "Job", "train"}, Pods: 1, Off: true, TTL: new(int64(0))},
		{ref: ref{"example.com", "Trainer", "big"}},
		{ref: ref{"example.com", "Monitor", "web"}, Unlikely: true},
	}
	if diff := cmp.Diff(want, all.Objects, cmp.AllowUnexported(declared{})); diff != "" {
		t.Error(diff)
	}
	if more := describe(kinds.Shipped()); all.fits(more) || !all.fits(describe(kinds.All)) || !read("", web).fits(more) {
		t.Error("only an outline with custom resources must be read again when descriptions change")
	}
	if d := read(stoppedDescription, spare).Objects[0]; d.Off || !d.Stopped {
		t.Errorf("the zero of an earlier release's stop is taken for the chart's: %+v", d)
	}
	var required []string
	for _, d := range combine(read("", web, train), read("", web, spare)) {
		required = append(required, fmt.Sprint(d.Name, " ", !d.optional))
	}
	if got := strings.Join(required, ", "); got != "web true, train false, spare false" {
		t.Errorf("after a failed upgrade, these must exist: %s", got)
	}
}
