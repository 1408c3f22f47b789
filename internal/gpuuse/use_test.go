package gpuuse

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/accelerator"
)

var now = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

const (
	util   = "DCGM_FI_DEV_GPU_UTIL "
	active = "DCGM_FI_PROF_GR_ENGINE_ACTIVE "
	chat   = " namespace=lab pod=chat"
	// none is a scrape without the series.
	none = -1000
)

// stream has a sample every 15 seconds, the last one now.
func stream(labels string, values ...float64) *model.SampleStream {
	words := strings.Fields(labels)
	s := &model.SampleStream{Metric: model.Metric{model.MetricNameLabel: model.LabelValue(words[0])}}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		s.Metric[model.LabelName(name)] = model.LabelValue(value)
	}
	for i, value := range values {
		if value != none {
			s.Values = append(s.Values, model.SamplePair{Timestamp: model.TimeFromUnix(scrapesAgo(len(values) - 1 - i).Unix()), Value: model.SampleValue(value)})
		}
	}
	return s
}

func scrapesAgo(n int) time.Time { return now.Add(time.Duration(-n) * 15 * time.Second) }

func holder(name string, devices int, cards float64) accelerator.Holder {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "lab", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(now.Add(-time.Hour))}}
	return accelerator.Holder{Pod: pod, Devices: devices, Amounts: accelerator.Amounts{{Resource: "nvidia.com/gpu", Cards: cards}}}
}

func underHAMi(name, card string) accelerator.Holder {
	h := holder(name, 1, 0.5)
	h.Pod.Annotations = map[string]string{"hami.io/vgpu-devices-allocated": card + ",NVIDIA,20000,50:;"}
	return h
}

func TestWhatTheExportersSeriesTellOfAPod(t *testing.T) {
	type holders = []accelerator.Holder
	one, two, young := holders{holder("chat", 1, 1)}, holders{holder("chat", 2, 2)}, holders{holder("chat", 1, 1)}
	young[0].Pod.CreationTimestamp.Time = now.Add(-20 * time.Second)
	for name, c := range map[string]struct {
		holders    holders
		series     model.Matrix
		used, idle float64
		missing    string
	}{
		"percent":          {one, model.Matrix{stream(util+"UUID=a"+chat, 40, 60)}, 0.5, 0, ""},
		"the latest count": {one, model.Matrix{stream(util+"UUID=a"+chat, 90, 0, 0, 0, 0, 0)}, 0, 1, ""},
		"one card of two":  {two, model.Matrix{stream(util+"UUID=a"+chat, 0), stream(util+"UUID=b"+chat, 80)}, 0.4, 0.5, ""},
		"engine only":      {one, model.Matrix{stream(util+"UUID=a"+chat, 0, 0), stream(active+"UUID=a"+chat, 0.02, 0)}, 0.01, 0, ""},
		"engine's noise":   {one, model.Matrix{stream(active+"UUID=a"+chat, 0.00002)}, 0, 1, ""},
		"two scrapes":      {one, model.Matrix{stream(util+"UUID=a job=x"+chat, 50), stream(util+"UUID=a job=y"+chat, 50)}, 0.5, 0, ""},
		"renamed":          {one, model.Matrix{stream(util+"UUID=a exported_namespace=lab exported_pod=chat namespace=gpu pod=exporter", 50)}, 0.5, 0, ""},
		"half renamed":     {one, model.Matrix{stream(util+"UUID=a exported_namespace=lab namespace=gpu pod=chat", 50)}, 0.5, 0, ""},
		"old names":        {one, model.Matrix{stream("dcgm_gpu_utilization uuid=a pod_namespace=lab pod_name=chat namespace=gpu pod=exporter", 50)}, 0.5, 0, ""},
		"slices of one card": {holders{holder("chat", 1, 1.0/7), holder("other", 1, 1.0/7)},
			model.Matrix{stream(active+"UUID=a GPU_I_ID=1"+chat, 0.3), stream(active+"UUID=a GPU_I_ID=2 namespace=lab pod=other", 0.9)}, 0.3, 0, ""},
		"its namesake's use":   {young, model.Matrix{stream(util+"UUID=a"+chat, 90, 90, 0, 0)}, 0, 1, ""},
		"an idle shared card":  {holders{holder("chat", 1, 0.25)}, model.Matrix{stream(util+"UUID=a"+chat, 0)}, 0, 1, ""},
		"HAMi, idle":           {holders{underHAMi("chat", "a"), underHAMi("other", "a")}, model.Matrix{stream(util+"UUID=a", 0)}, 0, 1, ""},
		"HAMi, alone":          {holders{underHAMi("chat", "a")}, model.Matrix{stream(util+"UUID=a", 25)}, 0.5, 0, ""},
		"HAMi, not alone":      {holders{underHAMi("chat", "a"), underHAMi("other", "a")}, model.Matrix{stream(util+"UUID=a", 25), stream(util+"UUID=b"+chat, 0)}, 0, 0, "told apart"},
		"time-sliced":          {holders{holder("chat", 1, 0.25)}, model.Matrix{stream(util+"UUID=a"+chat, 70)}, 0, 0, "told apart"},
		"a process not found":  {holders{holder("chat", 1, 0.25)}, model.Matrix{stream(util+"UUID=a", 70), stream(util+"UUID=a vgpu=1 pod_uid=chat"+chat, 0)}, 0, 0, "told apart"},
		"a claim of two pods":  {holders{holder("chat", 1, 1), holder("other", 1, 1)}, model.Matrix{stream(util+"UUID=a"+chat, 70), stream(util+"UUID=a namespace=lab pod=other", 70)}, 0, 0, "told apart"},
		"video only":           {one, model.Matrix{stream(util+"UUID=a"+chat, 0), stream("DCGM_FI_DEV_DEC_UTIL UUID=a"+chat, 30)}, 0.3, 0, ""},
		"no video is no proof": {one, model.Matrix{stream("DCGM_FI_DEV_ENC_UTIL UUID=a"+chat, 0)}, 0, 0, "no current series"},
		"a slice's false 0":    {one, model.Matrix{stream(util+"UUID=a GPU_I_ID=1"+chat, 0)}, 0, 0, "no current series"},
		"no series":            {one, model.Matrix{stream(util+"UUID=a", 0)}, 0, 0, "no current series"},
		"another namespace":    {one, model.Matrix{stream(util+"UUID=a namespace=other pod=chat", 0)}, 0, 0, "no current series"},
		"the target's pod":     {one, model.Matrix{stream(util+"UUID=a exported_namespace=other exported_pod=x"+chat, 0)}, 0, 0, "no current series"},
		"stale":                {one, model.Matrix{stream(util+"UUID=a"+chat, 0, 0, 0, none, none, none)}, 0, 0, "no current series"},
		"blank":                {one, model.Matrix{stream(util+"UUID=a"+chat, math.NaN(), 9223372036854775794, -1)}, 0, 0, "no current series"},
		"only its namesake":    {young, model.Matrix{stream(util+"UUID=a"+chat, 0, 0, none, none)}, 0, 0, "no current series"},
		"another UID":          {one, model.Matrix{stream(util+"UUID=a pod_uid=earlier"+chat, 0)}, 0, 0, "no current series"},
		"a card lacks series":  {two, model.Matrix{stream(util+"UUID=a"+chat, 0), stream(active+"UUID=a"+chat, 0)}, 0, 0.5, "1 of the 2 cards"},
		"two clusters' series": {one, model.Matrix{stream(util+"UUID=a"+chat, 0), stream(util+"UUID=b"+chat, 0)}, 0, 0, "more cards"},
	} {
		use := samplesOf(c.series).Measure(c.holders, now)["chat"]
		if math.Abs(use.Used-c.used) > 1e-9 || use.Idle != c.idle || (use.Missing == "") != (c.missing == "") || !strings.Contains(use.Missing, c.missing) {
			t.Errorf("%s: used %v, idle %v, missing %q", name, use.Used, use.Idle, use.Missing)
		}
	}
}

func TestOnlyUnbrokenSamplesShowThatACardStayedIdle(t *testing.T) {
	for name, c := range map[string]struct {
		values []float64
		want   bool
	}{
		"idle":                     {[]float64{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, true},
		"one scrape missed":        {[]float64{0, 0, 0, 0, 0, none, 0, 0, 0, 0, 0, 0}, true},
		"used before it was idle":  {[]float64{9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, true},
		"a burst between readings": {[]float64{0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0}, false},
		"a burst that came late":   {[]float64{0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0}, false},
		"a gap":                    {[]float64{0, 0, 0, 0, none, none, 0, 0, 0, 0, 0, 0}, false},
		"nothing so far back":      {[]float64{0, 0, 0, 0, 0, 0}, false},
	} {
		use := samplesOf(model.Matrix{stream(util+"UUID=a"+chat, c.values...)}).Measure([]accelerator.Holder{holder("chat", 1, 1)}, now)["chat"]
		if got := use.StayedIdle(scrapesAgo(10), scrapesAgo(8)); got != c.want || use.Idle != 1 {
			t.Errorf("%s: stayed idle is %v, and idle now %v", name, got, use.Idle)
		}
	}
}
