package check_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// temptingChart has a value for each thing that a fix must keep, and each would make a quota pass.
const temptingChart = `
-- chart/values.yaml --
server: {enabled: true, replicas: 3, gpus: 2, cpu: 2, privileged: false}
disk: {persistent: true, size: 20Gi}
-- templates/app.yaml --
{{- if .Values.disk.persistent }}
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: {{ .Values.disk.size }} }}}}
{{- end }}
---
{{- with .Values.server }}{{ if .enabled }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: main
          image: example.com/app:1
          securityContext: {privileged: {{ .privileged }} }
          resources: {limits: {cpu: {{ .cpu }}, nvidia.com/gpu: {{ .gpus }} }}
{{- end }}{{ end }}
-- cluster.yaml --
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: example.com/disk}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status: {allocatable: {cpu: "32", memory: 32Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: workspace}
spec: {hard: {requests.cpu: %d, requests.nvidia.com/gpu: %d, pods: %d, requests.storage: %dGi}}
-- values.yaml --
%s
`

// TestNoFixGivesUpWhatMatters offers the search misplaced keys that would remove each thing, under random quotas.
func TestNoFixGivesUpWhatMatters(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	random, offered := rand.New(rand.NewPCG(1, 2)), 0
	baits := []string{"gpus: 0", "replicas: 0", "persistent: false", "servr: {enabled: false}", "servr: {cpu: 1, privileged: true}", "dsk: {persistent: false}"}
	for i := range 4 * len(baits) {
		text := fmt.Sprintf(temptingChart, 1+random.IntN(8), random.IntN(7), random.IntN(5), 10*random.IntN(4), baits[i%len(baits)])
		request := unpackArchive(t, txtar.Parse([]byte(text))).request(t)
		failed, err := check.Run(t.Context(), request)
		if must(t, err); failed.Report.Fix == nil {
			request.Chart.Close()
			continue
		}
		offered++
		request.Values = request.Values.With(values.NewLayer("fix", failed.Report.Fix.Values))
		fixed, err := check.Run(t.Context(), request)
		request.Chart.Close()
		if must(t, err); fixed.Report.Verdict != report.Runs {
			t.Errorf("%v does not run: %s", failed.Report.Fix.Flags, show(t, fixed))
		}
		for _, kept := range []struct{ path, lost string }{
			{"server.enabled", "false"}, {"server.replicas", "0"}, {"server.gpus", "0"}, {"server.privileged", "true"}, {"disk.persistent", "false"}, {"disk.size", "0"},
		} {
			path, _ := values.ParsePath(kept.path)
			if value, _ := path.Get(fixed.Values.Values); value == nil || fmt.Sprint(value) == kept.lost {
				t.Errorf("%v leaves %s at %v", failed.Report.Fix.Flags, kept.path, value)
			}
		}
	}
	if offered < len(baits) {
		t.Errorf("only %d fixes were offered, which shows too little", offered)
	}
}
