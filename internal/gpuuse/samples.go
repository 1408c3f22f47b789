package gpuuse

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/types"
)

// metric is one of the exporter's.
type metric struct {
	// full is its value for a card that is always at work.
	full float64
	// A metric can always show use. These say where its zero also shows that there is none.
	provesCards, provesSlices bool
}

var (
	// DCGM does not support this one on MIG slices, where it has been seen as a steady 0.
	utilization = metric{full: 100, provesCards: true}
	engine      = metric{full: 1, provesCards: true, provesSlices: true}
	// A card that only encodes or decodes video may show no other use.
	video = metric{full: 100}
)

// metrics have lower-case names in the exporter's 1.x-compatibility-metrics.csv.
var metrics = map[string]metric{
	"DCGM_FI_DEV_GPU_UTIL": utilization, "dcgm_gpu_utilization": utilization,
	"DCGM_FI_PROF_GR_ENGINE_ACTIVE": engine, "dcgm_fi_prof_gr_engine_active": engine,
	"DCGM_FI_DEV_ENC_UTIL": video, "dcgm_enc_utilization": video,
	"DCGM_FI_DEV_DEC_UTIL": video, "dcgm_dec_utilization": video,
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
	m := metrics[string(stream.Metric[model.MetricNameLabel])]
	provesIdle := m.provesSlices || m.provesCards && id.slice == ""
	for _, pair := range stream.Values {
		// This also drops NaN, and the huge numbers by which DCGM says that it has no value.
		if use := float64(pair.Value) / m.full; use >= 0 && use < 2 && (provesIdle || use >= idleBelow) {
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
