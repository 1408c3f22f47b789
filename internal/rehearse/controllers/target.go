package controllers

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/autoscaler"
	"github.com/berth-sh/berth/internal/workload"
)

// target is a workload that an autoscaler scales.
type target struct {
	m      *Manager
	by     autoscaler.Autoscaler
	object *unstructured.Unstructured
	// path is the field that holds its replicas.
	path     string
	replicas int
	// run is nil until it is played. One that the release does not state is played only once it is scaled.
	run *run
}

// newTarget is nil for an object that cannot be scaled.
func newTarget(m *Manager, by autoscaler.Autoscaler, object *unstructured.Unstructured) *target {
	field := autoscaler.ReplicasPath(m.API, object)
	if field == "" {
		return nil
	}
	t := &target{m: m, by: by, object: object, path: field, run: m.find(by.Target)}
	t.replicas = t.replicasOf(object)
	return t
}

// replicasOf takes an unset field for what it leads to: no pods, or one replica.
func (t *target) replicasOf(object *unstructured.Unstructured) int {
	if node, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(t.path, ".")...); node != nil {
		n, _ := node.(int64)
		return int(n)
	}
	if slices.ContainsFunc(t.m.Kinds.PodSets(object), func(set workload.PodSet) bool { return set.Count > 0 }) {
		return 1
	}
	return 0
}

func (t *target) podSets(replicas int) []workload.PodSet {
	scaled := t.object.DeepCopy()
	// This fails only where a parent of the field is no map, and the object then keeps the pods that it has.
	_ = unstructured.SetNestedField(scaled.Object, int64(replicas), strings.Split(t.path, ".")...)
	return t.m.Kinds.PodSets(scaled)
}

// podsOfEach is how many pods one replica adds.
func (t *target) podsOfEach() (pods int) {
	for _, set := range t.podSets(1) {
		pods += set.Count
	}
	for _, set := range t.podSets(0) {
		pods -= set.Count
	}
	return pods
}

// modelled reports whether the model of its kind follows its replicas.
func (t *target) modelled() bool {
	return t.podsOfEach() > 0 && (t.run == nil || len(t.run.w.Sets) == len(t.podSets(1)))
}

// held is true of a workload that is suspended, or that its model has given up on.
func (t *target) held() bool {
	return t.run != nil && slices.ContainsFunc(t.run.w.Sets, func(set *workload.Replicas) bool { return set.Idle })
}

// play takes up a workload that the release does not state, and returns what was wrong with it already.
func (t *target) play() (known []cause.Cause) {
	if t.run != nil {
		return nil
	}
	t.run = &run{m: t.m, kind: t.m.Kinds.Of(t.object), unstated: true}
	t.run.start(t.object, t.object, false)
	t.m.settle(t.sets())
	return t.judge().Causes
}

func (t *target) sets() []*workload.Replicas { return setsOf(t.run.family()) }

// scale only sets the counts. The controllers follow when they next run.
func (t *target) scale(replicas int) {
	sets := t.podSets(replicas)
	if t.replicas = replicas; len(sets) != len(t.run.w.Sets) {
		t.m.API.AddGap(unscalable(t.by))
		return
	}
	for i, set := range sets {
		t.run.w.Sets[i].Count = set.Count
	}
}

// scaleAndSettle reports whether all the replicas run.
func (t *target) scaleAndSettle(replicas int) bool {
	t.scale(replicas)
	t.m.settle(t.sets())
	return t.runs()
}

func (t *target) runs() bool {
	return t.modelled() && !t.held() && t.m.Err() == nil &&
		!slices.ContainsFunc(t.sets(), func(set *workload.Replicas) bool { return !set.Controller.Done() })
}

// judge looks at the workload afresh.
func (t *target) judge() Outcome {
	for _, r := range t.run.family() {
		r.judged = r.abandoned
	}
	return judgeAll(t.run.family())
}

// raisedBy turns a cause about the raised workload into one about the autoscaler's minimum.
func (t *target) raisedBy(c cause.Cause) cause.Cause {
	if !isShortage(c) || t.by.MinPath == "" {
		return c
	}
	c.Fields = slices.DeleteFunc(slices.Clone(c.Fields), func(field string) bool { return field == t.path })
	c.Elsewhere = append(slices.Clip(c.Elsewhere), cause.Field{Object: t.by.Ref, Path: t.by.MinPath})
	return c.With(cause.Note{Topic: cause.AutoscalerRaises, Object: t.by.Ref, Amount: count(t.replicas)})
}

func unscalable(by autoscaler.Autoscaler) cause.Gap {
	return cause.Gap{Part: cause.Scaling, Object: by.Ref, Reason: cause.ScalingNotModelled, Related: by.Target}
}

func isShortage(c cause.Cause) bool {
	return c.Effect == cause.Blocks && c.InStage("quota", "schedule", "queue")
}

// news leaves out of some causes those that are known already.
func news(causes, known []cause.Cause) []cause.Cause {
	return slices.DeleteFunc(causes, func(c cause.Cause) bool {
		return slices.ContainsFunc(known, func(other cause.Cause) bool {
			return other.Code() == c.Code() && other.Object == c.Object && other.Container == c.Container && other.Related == c.Related
		})
	})
}
