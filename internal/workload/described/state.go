package described

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/workload"
)

// state is something that may be true of an object: a condition of its status, or a field that has a value or, without one, is set.
type state struct {
	Condition string `json:"condition"`
	Path      path   `json:"path"`
	Value     any    `json:"value"`
}

// states are alternatives.
type states []state

func (s state) validate() error {
	_, isText := s.Value.(string)
	switch s.Value.(type) {
	case nil, string, bool, int64:
	default:
		return errors.New("value must be text, a whole number, true or false")
	}
	switch {
	case (s.Condition == "") == (s.Path == ""):
		return errors.New("give either a condition or a path")
	case s.Condition != "" && s.Value != nil:
		return errors.New("a condition takes no value: it must be True")
	case s.Value != nil && !isText && strings.HasPrefix(string(s.Path), "metadata."):
		return errors.New("the value of a label or an annotation is text: put it in quotes")
	}
	return in("path", s.Path.validate())
}

// validateSetting is for a state that a stop brings about.
func (s state) validateSetting() error {
	if s.Path == "" || s.Value == nil {
		return errors.New("give a path and a value")
	}
	if err := cmp.Or(s.validate(), in("path", s.Path.validateSingle())); err != nil {
		return err
	}
	steps := s.Path.steps()
	inMetadata := len(steps) == 3 && steps[0] == "metadata" && (steps[1] == "annotations" || steps[1] == "labels")
	if !inMetadata && (len(steps) < 2 || steps[0] != "spec" || strings.Contains(string(s.Path), "[")) {
		return fmt.Errorf("path: %q must be a label, an annotation, or a field of spec that is in no list", s.Path)
	}
	return nil
}

func (s state) setting() workload.Setting {
	steps := s.Path.steps()
	return workload.Setting{Path: strings.Join(steps[:len(steps)-1], "."), Key: steps[len(steps)-1], Value: s.Value}
}

// where is the field or the condition that makes the state true.
func (s state) where(object *unstructured.Unstructured) (place, bool) {
	root := place{value: object.Object}
	candidates, holds := root.find(s.Path), isSet
	switch {
	case s.Condition != "":
		candidates = root.find("status.conditions.*")
		holds = func(p place) bool { return p.fields()["type"] == s.Condition && p.fields()["status"] == "True" }
	case s.Value != nil:
		holds = func(p place) bool { return p.value != nil && fmt.Sprint(p.value) == fmt.Sprint(s.Value) }
	}
	if i := slices.IndexFunc(candidates, holds); i >= 0 {
		return candidates[i], true
	}
	return place{}, false
}

func isSet(p place) bool {
	if list, isList := p.value.([]any); isList {
		return len(list) > 0
	}
	return p.value != nil && p.value != "" && p.value != false
}

func (all states) where(object *unstructured.Unstructured) (place, bool) {
	for _, s := range all {
		if found, holds := s.where(object); holds {
			return found, true
		}
	}
	return place{}, false
}

func (all states) hold(object *unstructured.Unstructured) bool {
	_, holds := all.where(object)
	return holds
}

func (d *Description) isSuspended(object *unstructured.Unstructured) bool {
	return d.Suspend != nil && states{*d.Suspend}.hold(object)
}
