package kubelet

import (
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodestages "sigs.k8s.io/kwok/kustomize/stage/node/fast"
	kwok "sigs.k8s.io/kwok/pkg/apis/internalversion"
	"sigs.k8s.io/kwok/pkg/config"

	"github.com/berth-sh/berth/internal/sandbox"
)

// playedAnnotation holds the last State that was played, so that each is played once.
const playedAnnotation = "sandbox.berth.sh/played"

var podRef = kwok.StageResourceRef{APIGroup: "v1", Kind: "Pod"}

func allStages(port int) (map[kwok.StageResourceRef][]*kwok.Stage, error) {
	join, err := config.UnmarshalWithType[*kwok.Stage](nodestages.DefaultNodeInit)
	if err != nil {
		return nil, err
	}
	// A node joins once, so a test can make it unready, and again if the port has changed.
	join.Spec.Selector = &kwok.StageSelector{MatchExpressions: []kwok.MatchExpression{
		match(".status.daemonEndpoints.kubeletEndpoint.Port | tostring", kwok.SelectorOpNotIn, strconv.Itoa(port)),
	}}
	pods := []*kwok.Stage{deleteStage(), defaultStage()}
	for state, script := range scripts {
		pods = append(pods, scriptedStage(state, script))
	}
	return map[kwok.StageResourceRef][]*kwok.Stage{join.Spec.ResourceRef: {join}, podRef: pods}, nil
}

// deleteStage ends a pod's grace period. It must not match again, since it deletes by name and the name may be reused.
func deleteStage() *kwok.Stage {
	return podStage("delete", &kwok.StageSelector{MatchExpressions: []kwok.MatchExpression{
		match(".metadata.deletionGracePeriodSeconds | tostring", kwok.SelectorOpNotIn, "null", "0"),
	}}, kwok.StageStep{Delete: true})
}

func defaultStage() *kwok.Stage {
	return podStage("start", &kwok.StageSelector{MatchExpressions: []kwok.MatchExpression{
		match(".status.phase", kwok.SelectorOpIn, "Pending"),
		match(".metadata.deletionTimestamp", kwok.SelectorOpDoesNotExist),
		match(annotation(sandbox.StateAnnotation), kwok.SelectorOpDoesNotExist),
	}}, statusStep)
}

func scriptedStage(state sandbox.State, script script) *kwok.Stage {
	steps := []kwok.StageStep{{Patch: &kwok.StagePatch{Root: "metadata", Template: fmt.Sprintf("annotations: {%s: %s}", playedAnnotation, state)}}}
	for _, event := range script.events {
		steps = append(steps, kwok.StageStep{Event: &event})
	}
	return podStage(string(state), &kwok.StageSelector{
		MatchAnnotations: map[string]string{sandbox.StateAnnotation: string(state)},
		MatchExpressions: []kwok.MatchExpression{
			match(".status.phase", kwok.SelectorOpIn, "Pending", "Running"),
			match(".metadata.deletionTimestamp", kwok.SelectorOpDoesNotExist),
			match(annotation(playedAnnotation), kwok.SelectorOpNotIn, string(state)),
		},
	}, append(steps, statusStep)...)
}

var statusStep = kwok.StageStep{Patch: &kwok.StagePatch{
	Root:        "status",
	Subresource: "status",
	Template:    `{{ PodStatus . (or .status.podIP PodIP) }}`,
}}

func podStage(name string, selector *kwok.StageSelector, steps ...kwok.StageStep) *kwok.Stage {
	return &kwok.Stage{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       kwok.StageSpec{ResourceRef: podRef, Selector: selector, Steps: steps},
	}
}

func match(query string, operator kwok.SelectorOperator, values ...string) kwok.MatchExpression {
	return kwok.MatchExpression{JQ: &kwok.SelectorJQ{Key: query, Operator: operator, Values: values}}
}

func annotation(key string) string { return fmt.Sprintf(".metadata.annotations[%q]", key) }
