package differential

import (
	"fmt"
	"slices"

	"github.com/berth-sh/berth/internal/sandbox"
)

const (
	kueueAPI      = "kueue.x-k8s.io/v1beta2"
	queueLabel    = "kueue.x-k8s.io/queue-name"
	priorityLabel = "kueue.x-k8s.io/priority-class"
	// otherSuffix makes the name of a scenario's second namespace, and of that one's ClusterQueue.
	otherSuffix = "-other"
)

const workloadPriorities = `
{apiVersion: ` + kueueAPI + `, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 100}
---
{apiVersion: ` + kueueAPI + `, kind: WorkloadPriorityClass, metadata: {name: idle}, value: -100}
`

// queues are a scenario's ClusterQueue, and in a cohort its sibling.
type queues struct {
	flavors []flavor
	// uncovered is a resource that no queue covers, and milliCPU is each flavor's quota.
	uncovered string
	milliCPU  int
	strict    bool
	// cohort is "implied" or "defined". A defined one has spare GPUs of its own.
	cohort     string
	spare      int
	preemption object
	// rivals holds, for each deployment, the Jobs that are submitted before it.
	rivals [][]rival
}

// flavor has quotas of GPUs. A limit of nil is no limit.
type flavor struct {
	pool               string
	tainted, tolerant  bool
	nominal, siblings  int
	borrowing, lending *int
}

// rival is a Job that never ends by itself, and has one GPU for each pod.
type rival struct {
	pods            int
	priority        string
	sibling, inside bool
}

func (s *gpuScenario) newQueues(d dice) *queues {
	_, milliCPU, need := s.versions[0].need()
	need = max(need, 1)
	q := &queues{
		uncovered: rarely(d, 5, "memory", gpu), milliCPU: 100_000, strict: d.percent(25),
		cohort: rarely(d, 45, "implied", "implied", "defined"), spare: pick(d, 0, 1, 2),
		preemption: object{"withinClusterQueue": pick(d, "Never", "LowerPriority"), "reclaimWithinCohort": pick(d, "Never", "Never", "LowerPriority", "Any")},
	}
	if d.percent(12) {
		q.milliCPU = milliCPU + pick(d, 0, 250, 500)
	}
	if q.preemption["reclaimWithinCohort"] != "Never" && d.percent(30) {
		q.preemption["borrowWithinCohort"] = object{"policy": "LowerPriority"}
	}
	for _, pool := range pick(d, []string{""}, []string{""}, pools[:1], pools) {
		q.flavors = append(q.flavors, newFlavor(d, pool, need))
	}
	for step := range s.versions {
		var rivals []rival
		for range pick(d, 0, 1, 1, 2, 2, 2, 3) / (1 + min(step, 1)) {
			rivals = append(rivals, rival{
				pods: pick(d, 1, 2, need, need), priority: rarely(d, 50, "idle", "idle", "urgent"), sibling: q.cohort != "" && d.percent(45),
				// Under the namespace's own rules, freeing a rival would free more than the queue.
				inside: len(s.quota)+len(s.limits) == 0 && s.security == "" && d.percent(40),
			})
		}
		q.rivals = append(q.rivals, rivals)
	}
	return q
}

func newFlavor(d dice, pool string, need int) flavor {
	f := flavor{
		pool: pool, tainted: d.percent(8), tolerant: d.percent(40),
		nominal: pick(d, need-1, need-1, need, need, need, need, need+1, need+1, 2*need), siblings: pick(d, 1, 2, need),
	}
	f.borrowing, f.lending = rarely(d, 35, new(0), new(1)), rarely(d, 35, new(0), new(1))
	return f
}

func (f flavor) name(namespace string) string { return namespace + "-flavor" + f.pool }

func (f flavor) object(namespace string) object {
	spec := object{}
	if f.pool != "" {
		spec["nodeLabels"] = object{"pool": f.pool}
	}
	if f.tainted {
		spec["nodeTaints"] = list(dedicated)
	}
	if f.tolerant {
		spec["tolerations"] = list(object{"key": dedicated.Key, "operator": "Exists"})
	}
	return manifest(kueueAPI, "ResourceFlavor", f.name(namespace), "spec", spec)
}

// objects are those that are in no namespace.
func (q *queues) objects(namespace string) (objects []object) {
	for _, f := range q.flavors {
		objects = append(objects, f.object(namespace))
	}
	own := object{"namespaceSelector": object{}, "preemption": q.preemption, "resourceGroups": q.quotas(namespace, q.milliCPU, func(f flavor) object {
		if q.cohort == "" || f.borrowing == nil {
			return object{"nominalQuota": f.nominal}
		}
		return object{"nominalQuota": f.nominal, "borrowingLimit": f.borrowing}
	})}
	if q.strict {
		own["queueingStrategy"] = "StrictFIFO"
	}
	if q.cohort != "" {
		own["cohortName"] = namespace
		objects = append(objects, q.cohortObjects(namespace)...)
	}
	return append(objects, manifest(kueueAPI, "ClusterQueue", namespace, "spec", own))
}

func (q *queues) cohortObjects(namespace string) []object {
	sibling := manifest(kueueAPI, "ClusterQueue", namespace+otherSuffix, "spec", object{
		"namespaceSelector": object{}, "cohortName": namespace, "resourceGroups": q.quotas(namespace, 1000, func(f flavor) object {
			if f.lending == nil {
				return object{"nominalQuota": f.siblings}
			}
			return object{"nominalQuota": f.siblings, "lendingLimit": f.lending}
		}),
	})
	if q.cohort == "implied" {
		return []object{sibling}
	}
	spare := q.quotas(namespace, 0, func(flavor) object { return object{"nominalQuota": q.spare} })
	return []object{manifest(kueueAPI, "Cohort", namespace, "spec", object{"resourceGroups": spare}), sibling}
}

func (q *queues) quotas(namespace string, milliCPU int, gpus func(flavor) object) []any {
	covered := slices.DeleteFunc([]string{"cpu", "memory", gpu}, func(name string) bool { return name == q.uncovered })
	var flavors []any
	for _, f := range q.flavors {
		quotas := map[string]object{"cpu": {"nominalQuota": fmt.Sprint(milliCPU, "m")}, "memory": {"nominalQuota": "100Gi"}, gpu: gpus(f)}
		var resources []any
		for _, name := range covered {
			quotas[name]["name"] = name
			resources = append(resources, quotas[name])
		}
		flavors = append(flavors, object{"name": f.name(namespace), "resources": resources})
	}
	return list(object{"coveredResources": covered, "flavors": flavors})
}

// localQueues lead to the scenario's ClusterQueue, and under the name "sibling" to the other one.
func (q *queues) localQueues(namespace string, withDefault bool) []object {
	local := func(name, clusterQueue string) object {
		return manifest(kueueAPI, "LocalQueue", name, "spec", object{"clusterQueue": clusterQueue})
	}
	objects := []object{local("main", namespace)}
	if q.cohort != "" {
		objects = append(objects, local("sibling", namespace+otherSuffix))
	}
	if withDefault {
		objects = append(objects, local("default", namespace))
	}
	return objects
}

func (r rival) job(s scenario, name string) object {
	template := object{
		"metadata": object{"annotations": object{sandbox.StateAnnotation: sandbox.Running}},
		"spec":     workload{milliCPU: 100, mebibytes: 64, gpus: 1, tolerant: true}.pod(s),
	}
	job, labels := manifest("batch/v1", "Job", name, "spec", jobSpec(template, r.pods)), object{queueLabel: "main", rivalLabel: s.namespace}
	if r.sibling {
		labels[queueLabel] = "sibling"
	}
	if r.priority != "" {
		labels[priorityLabel] = r.priority
	}
	job["metadata"].(object)["labels"] = labels
	return job
}
