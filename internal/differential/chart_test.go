package differential

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
)

type object = map[string]any

func list(items ...any) []any { return items }

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (s scenario) objects(revision []workload) []object {
	objects := []object{manifest("v1", "ConfigMap", "settings", "data", object{"workloads": fmt.Sprint(len(revision))})}
	for _, w := range revision {
		objects = append(objects, w.objects(s)...)
	}
	return objects
}

func writeChart(t *testing.T, objects []object) string {
	var documents []string
	for _, o := range objects {
		documents = append(documents, asJSON(o))
	}
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("apiVersion: v2\nname: generated\nversion: 1.0.0\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "templates", "all.yaml"), []byte(strings.Join(documents, "\n---\n")), 0o600))
	return dir
}

func manifest(apiVersion, kind, name, field string, content object) object {
	o := object{"apiVersion": apiVersion, "kind": kind, "metadata": object{"name": name}}
	if field != "" {
		o[field] = content
	}
	return o
}

func (w workload) objects(s scenario) []object {
	var objects []object
	if w.account == "own" {
		objects = append(objects, manifest("v1", "ServiceAccount", w.name, "", nil))
	}
	if w.class != "" && w.kind != "StatefulSet" {
		objects = append(objects, manifest("v1", "PersistentVolumeClaim", w.name, "spec", w.claim()))
	}
	labels := object{"app": w.name}
	template := object{"metadata": object{"labels": labels}, "spec": w.pod(s)}
	spec := object{"selector": object{"matchLabels": labels}, "template": template}
	switch w.kind {
	case "Pod":
		pod := manifest("v1", "Pod", w.name, "spec", w.pod(s))
		pod["metadata"].(object)["labels"] = labels
		return append(objects, pod)
	case "Job":
		return append(objects, w.job(template))
	case "Deployment":
		spec["replicas"] = w.replicas
		setIf(spec, "strategy", strategies[w.strategy])
	case "DaemonSet":
		setIf(spec, "updateStrategy", map[string]object{"no-downtime": strategies["no-downtime"]}[w.strategy])
	case "StatefulSet":
		spec["replicas"], spec["serviceName"] = w.replicas, w.name
		if w.strategy == "no-surge" {
			spec["podManagementPolicy"] = "Parallel"
		}
		if w.class != "" {
			spec["volumeClaimTemplates"] = list(object{"metadata": object{"name": "data"}, "spec": w.claim()})
		}
	}
	return append(objects, manifest("apps/v1", w.kind, w.name, "spec", spec))
}

var strategies = map[string]object{
	"no-surge":    {"type": "RollingUpdate", "rollingUpdate": object{"maxSurge": 0, "maxUnavailable": 1}},
	"no-downtime": {"type": "RollingUpdate", "rollingUpdate": object{"maxSurge": 1, "maxUnavailable": 0}},
	"recreate":    {"type": "Recreate"},
}

func setIf(in object, key string, value object) {
	if value != nil {
		in[key] = value
	}
}

func (w workload) job(template object) object {
	template["spec"].(object)["restartPolicy"] = "Never"
	job := manifest("batch/v1", "Job", w.name, "spec", object{"template": template, "parallelism": w.replicas, "completions": 2})
	annotations := object{}
	if w.hook != "" {
		annotations["helm.sh/hook"] = w.hook
		job["metadata"].(object)["annotations"] = annotations
	}
	if w.hookPolicy != "" {
		annotations["helm.sh/hook-delete-policy"] = w.hookPolicy
	}
	return job
}

func (w workload) claim() object {
	return object{"storageClassName": w.class, "accessModes": list("ReadWriteOnce"), "resources": object{"requests": object{"storage": fmt.Sprint(w.gibibytes, "Gi")}}}
}

func (w workload) pod(s scenario) object {
	main, selector := w.container("main", w.milliCPU), object{scenarioLabel: s.namespace}
	pod := object{"containers": list(main), "nodeSelector": selector}
	if w.pool != "" {
		selector["pool"] = w.pool
	}
	if w.initMilliCPU > 0 {
		pod["initContainers"] = list(w.container("init", w.initMilliCPU))
	}
	if w.account != "" {
		pod["serviceAccountName"] = map[string]string{"own": w.name, "missing": "nobody"}[w.account]
	}
	if w.tolerant {
		pod["tolerations"] = list(object{"key": "dedicated", "operator": "Exists"})
	}
	if w.urgent {
		pod["priorityClassName"] = "high"
	}
	if w.class != "" && w.kind != "StatefulSet" {
		pod["volumes"] = list(object{"name": "data", "persistentVolumeClaim": object{"claimName": w.name}})
	}
	if w.class != "" || w.misspelled {
		main["volumeMounts"] = list(object{"name": map[bool]string{false: "data", true: "dada"}[w.misspelled], "mountPath": "/data"})
	}
	w.place(pod, main)
	return pod
}

func (w workload) place(pod, main object) {
	own := object{"matchLabels": object{"app": w.name}}
	required := func(kind, key string) object {
		return object{kind: object{"requiredDuringSchedulingIgnoredDuringExecution": list(object{"topologyKey": key, "labelSelector": own})}}
	}
	switch w.placement {
	case "apart":
		pod["affinity"] = required("podAntiAffinity", "kubernetes.io/hostname")
	case "zones-apart":
		pod["affinity"] = required("podAntiAffinity", "topology.kubernetes.io/zone")
	case "together":
		pod["affinity"] = required("podAffinity", "topology.kubernetes.io/zone")
	case "spread":
		pod["topologySpreadConstraints"] = list(object{"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own})
	case "host-port":
		main["ports"] = list(object{"containerPort": 80, "hostPort": 8080})
	}
}

func (w workload) container(name string, milliCPU int) object {
	requests, limits := object{"memory": fmt.Sprint(w.mebibytes, "Mi")}, object{}
	if milliCPU > 0 {
		requests["cpu"] = fmt.Sprint(milliCPU, "m")
	}
	if milliCPU*w.limitFactor > 0 {
		limits["cpu"] = fmt.Sprint(milliCPU*w.limitFactor, "m")
	}
	if w.gpus > 0 {
		limits["nvidia.com/gpu"] = w.gpus
	}
	if w.canonical {
		canonicalize(requests)
		canonicalize(limits)
	}
	resources := object{"requests": requests}
	if len(limits) > 0 {
		resources["limits"] = limits
	}
	c := object{"name": name, "image": fmt.Sprint("example.com/app:", w.image), "resources": resources}
	switch {
	case w.hardened:
		c["securityContext"] = object{
			"runAsNonRoot": true, "allowPrivilegeEscalation": false,
			"capabilities": object{"drop": list("ALL")}, "seccompProfile": object{"type": "RuntimeDefault"},
		}
	case w.privileged:
		c["securityContext"] = object{"privileged": true}
	}
	return c
}

func canonicalize(quantities object) {
	for name, amount := range quantities {
		quantities[name] = new(resource.MustParse(fmt.Sprint(amount))).String()
	}
}
