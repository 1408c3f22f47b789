// Package dcgm stands in for NVIDIA's DCGM exporter 4.5.3-4.8.2 on every simulated node. It has that one's series of use, with their labels,
// and makes their values up from the pods.
package dcgm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
)

const (
	// UseAnnotation on a pod sets the use of its GPUs, from 0 to 100. With "none" they have no series.
	UseAnnotation = "sandbox.berth.sh/gpu-use"
	defaultUse    = 85
)

type exporter struct {
	nodes listers.NodeLister
	pods  listers.PodLister

	mu sync.Mutex
	// holders keep their devices from one scrape to the next.
	holders map[device]holder
}

// Handler answers scrapes until ctx ends.
func Handler(ctx context.Context, client kubernetes.Interface) http.Handler {
	factory := informers.NewSharedInformerFactory(client, 0)
	e := &exporter{nodes: factory.Core().V1().Nodes().Lister(), pods: factory.Core().V1().Pods().Lister()}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return e
}

func (e *exporter) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// A lister cannot fail.
	nodes, _ := e.nodes.List(labels.Everything())
	pods, _ := e.pods.List(labels.Everything())
	devices := devicesOf(nodes)
	e.holders = assign(devices, pods, e.holders)

	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	e.write(w, devices, "DCGM_FI_DEV_GPU_UTIL", "GPU utilization (in %).", func(d device, percent int) (string, bool) {
		return strconv.Itoa(percent), d.profile() == ""
	})
	noVideo := func(d device, _ int) (string, bool) { return "0", d.profile() == "" }
	e.write(w, devices, "DCGM_FI_DEV_ENC_UTIL", "Encoder utilization (in %).", noVideo)
	e.write(w, devices, "DCGM_FI_DEV_DEC_UTIL", "Decoder utilization (in %).", noVideo)
	e.write(w, devices, "DCGM_FI_PROF_GR_ENGINE_ACTIVE", "Ratio of time the graphics engine is active.", func(_ device, percent int) (string, bool) {
		return fmt.Sprintf("%f", float64(percent)/100), true
	})
}

func (e *exporter) write(w io.Writer, devices []device, name, help string, format func(d device, percent int) (value string, has bool)) {
	_, _ = fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
	for _, d := range devices {
		h := e.holders[d]
		percent, measured := useBy(h.pod)
		if value, has := format(d, percent); has && measured {
			_, _ = fmt.Fprintf(w, "%s{%s%s} %s\n", name, d.labels(), h.labels(), value)
		}
	}
}

func useBy(pod *corev1.Pod) (percent int, measured bool) {
	if pod == nil {
		return 0, true
	}
	percent, err := strconv.Atoi(cmp.Or(pod.Annotations[UseAnnotation], strconv.Itoa(defaultUse)))
	return min(max(percent, 0), 100), err == nil
}

func (d device) labels() string {
	id := sha256.Sum256(fmt.Append(nil, d.node, "/", d.card))
	text := fmt.Sprintf(`gpu="%d",UUID="GPU-%x-%x-%x-%x-%x",pci_bus_id="00000000:%02X:00.0",device="nvidia%[1]d",modelName="NVIDIA A100-SXM4-40GB"`,
		d.card, id[:4], id[4:6], id[6:8], id[8:10], id[10:16], d.card+1)
	if d.profile() != "" {
		text += fmt.Sprintf(`,GPU_I_PROFILE=%q,GPU_I_ID="%d"`, d.profile(), d.slice)
	}
	return text + fmt.Sprintf(`,Hostname=%q`, d.node)
}

func (h holder) labels() string {
	if h.pod == nil {
		return ""
	}
	return fmt.Sprintf(`,container=%q,namespace=%q,pod=%q`, h.container, h.pod.Namespace, h.pod.Name)
}
