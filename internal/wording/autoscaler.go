package wording

import (
	"fmt"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
)

var autoscalerRules = map[cause.Simple]text{
	cause.ScaleTargetMissing: {message: "{object} scales {related}, which does not exist", remedy: "correct the apiVersion, kind and name in scaleTargetRef"},
	cause.ScaleTargetFixed:   {message: "{object} cannot scale {related}, whose kind has no scale subresource", remedy: "remove the autoscaler, or name a workload that has replicas"},
	cause.ScaleTargetShared:  {message: "{object} scales {related}, and so does {detail}", remedy: "keep one of them: they undo each other's changes, and KEDA's webhook refuses the second"},
	cause.ScaleTargetAtZero:  {message: "{object} leaves {related} alone while it has no replicas"},
	cause.ReplicaBoundsDiffer: {
		message: "KEDA does not accept the replica counts of {object}", remedy: "keep idleReplicaCount below minReplicaCount, and that at or below maxReplicaCount",
		notes: []string{"minReplicaCount is 0 and maxReplicaCount 100 unless they are stated"},
	},
}

var autoscalerTopics = map[cause.Topic]string{
	cause.AutoscalerRaises:        "{object} raises it to {amount} replicas after the deployment",
	cause.AutoscalerHolds:         "{object} scales it, and it has {amount} replicas during the deployment",
	cause.AutoscalerOwns:          "{object} sets its replicas; a chart with an autoscaler should leave spec.replicas out",
	cause.OnlyOnDemand:            "{object} starts these pods only once there is work for them",
	cause.OperatorMayCreateTarget: "an operator may yet create it",
}

var (
	autoscalerParts   = map[cause.Part]string{cause.Scaling: "the replicas that {object} asks for"}
	autoscalerReasons = map[cause.Reason]string{cause.ScalingNotModelled: "Berth cannot tell which pods they give {related}"}
)

func (s sentence) autoscaler() (t text) {
	switch rule := s.Rule.(type) {
	case cause.ReplicasReset:
		t.message = fmt.Sprintf("the upgrade takes %s from %d replicas to %d, until %s raises them again", named(s.Object), rule.From, rule.To, named(s.Related))
		t.notes = []string{"a workload falls back to one replica when its chart stops stating spec.replicas, and to the stated number on each upgrade that does state it"}
		t.remedy = "leave spec.replicas out, and upgrade when fewer pods can carry the load"
	case cause.Reach:
		t = s.reach(rule)
	}
	return t
}

func (s sentence) reach(r cause.Reach) (t text) {
	reached := fmt.Sprintf("%d of %s", r.Replicas, report.Count(r.Maximum, "replica"))
	var limit string
	if r.Because != nil {
		inner := sentence{*r.Because, s.release}.text()
		limit, t.notes, t.grant, t.commandLine = inner.message, inner.notes, inner.grant, inner.commandLine
	}
	if keys := make([]string, len(r.Resources)); r.Holder != (cause.Ref{}) {
		for i, name := range r.Resources {
			keys[i] = string(name)
		}
		if limit = fmt.Sprintf("%s has no room for more %s", named(r.Holder), Resources(keys...)); r.Holder.Name == "" {
			limit = "the nodes have no room for more of its pods"
		}
	}
	switch {
	case r.AtLeast:
		t.message, t.notes = fmt.Sprintf("%s reaches at least %s", named(s.Object), reached), []string{"Berth tried no more"}
		if r.AtMost > 0 {
			t.notes = append(t.notes, fmt.Sprintf("beyond %d replicas, %s", r.AtMost, limit))
		}
	case r.Replicas >= r.Maximum:
		t.message = fmt.Sprintf("%s reaches %s, its maximum", named(s.Object), reached)
	case limit == "":
		t.message = fmt.Sprintf("%s reaches %s", named(s.Object), reached)
	default:
		t.message = fmt.Sprintf("%s reaches %s: %s", named(s.Object), reached, limit)
	}
	if r.Unsure {
		t.notes = append(t.notes, "this counts only what Berth could check")
	}
	return t
}
