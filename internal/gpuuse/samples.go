package gpuuse

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/types"
)

// fullUse has the exporter's metrics, each with its value for a card that is always at work. MIG slices have only the engine's.
// The lower-case names are those of its 1.x-compatibility-metrics.csv.
var fullUse = map[string]float64{
	"DCGM_FI_DEV_GPU_UTIL": 100, "DCGM_FI_PROF_GR_ENGINE_ACTIVE": 1,
	"dcgm_gpu_utilization": 100, "dcgm_fi_prof_gr_engine_active": 1,
}

// Samples are the latest of all the GPUs of a cluster.
type Samples struct {
	cards map[cardID]*card
	named map[types.NamespacedName][]*series
}

// cardID is that of a card, or of a MIG slice.
type cardID struct{ uuid, slice string }

type series struct {
	card *card
	// pod is the exporter's own if the card has none, and Prometheus gives each series its target's.
	pod     types.NamespacedName
	podUID  types.UID
	samples []sample
}

type sample struct {
	at time.Time
	// use is from 0 to 1.
	use float64
}

func samplesOf(matrix model.Matrix) *Samples {
	s := &Samples{cards: map[cardID]*card{}, named: map[types.NamespacedName][]*series{}}
	for _, stream := range matrix {
		id, one := seriesOf(stream)
		if id.uuid == "" || len(one.samples) == 0 {
			continue
		}
		one.card = cmp.Or(s.cards[id], &card{cardID: id})
		one.card.series = append(one.card.series, one)
		s.cards[id], s.named[one.pod] = one.card, append(s.named[one.pod], one)
	}
	for _, c := range s.cards {
		c.maxGap = maxGapOf(slices.MaxFunc(c.series, func(a, b *series) int { return len(a.samples) - len(b.samples) }))
	}
	return s
}

func seriesOf(stream *model.SampleStream) (cardID, *series) {
	// Prometheus renames a label that the target has too.
	label := func(name model.LabelName) string {
		return string(cmp.Or(stream.Metric[model.ExportedLabelPrefix+name], stream.Metric[name]))
	}
	id := cardID{label("UUID"), label("GPU_I_ID")}
	one := &series{pod: types.NamespacedName{Namespace: label("namespace"), Name: label("pod")}, podUID: types.UID(label("pod_uid"))}
	// One switch of the exporter gives it all the old names.
	if id.uuid == "" {
		id.uuid, one.pod = label("uuid"), types.NamespacedName{Namespace: label("pod_namespace"), Name: label("pod_name")}
	}
	full := fullUse[string(stream.Metric[model.MetricNameLabel])]
	for _, pair := range stream.Values {
		// This also drops NaN, and the huge numbers by which DCGM says that it has no value.
		if use := float64(pair.Value) / full; use >= 0 && use < 2 {
			one.samples = append(one.samples, sample{pair.Timestamp.Time().UTC(), min(use, 1)})
		}
	}
	return id, one
}

func (s *series) last() time.Time { return s.samples[len(s.samples)-1].at }

// isCurrent is false also of samples from the future, which show that a clock is wrong.
func (s *series) isCurrent(now time.Time) bool { return now.Sub(s.last()).Abs() <= s.card.maxGap }

func (s *series) usedAfter(t time.Time) bool {
	return slices.ContainsFunc(s.samples, func(one sample) bool { return one.use >= idleBelow && one.at.After(t) })
}

func (s *Samples) count(now time.Time) (current int) {
	for _, c := range s.cards {
		if slices.ContainsFunc(c.series, func(one *series) bool { return one.isCurrent(now) }) {
			current++
		}
	}
	return current
}
