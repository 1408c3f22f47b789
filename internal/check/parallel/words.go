package parallel

import (
	"slices"

	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/workload"
)

// unknown stands for a value that only the cluster has.
var unknown = word{text: "$"}

// wordsOfContainer are its command line, its variables, and what it takes from the release's ConfigMaps, such as a start script.
func (r release) wordsOfContainer(pod, container trace.Field) (words []word) {
	for _, field := range slices.Concat(r.items(container.Child("command")), r.items(container.Child("args"))) {
		words = append(words, wordsOf(r.text(field), field)...)
	}
	for _, variable := range r.items(container.Child("env")) {
		value := variable.Child("value")
		if source, found := r.named("ConfigMap", variable.Child("valueFrom", "configMapKeyRef", "name")); found {
			value = source.Child("data", r.text(variable.Child("valueFrom", "configMapKeyRef", "key")))
		}
		words = append(words, r.pair(r.text(variable.Child("name")), value)...)
	}
	var names []trace.Field
	for _, source := range r.items(container.Child("envFrom")) {
		names = append(names, source.Child("configMapRef", "name"))
	}
	for _, mount := range r.items(container.Child("volumeMounts")) {
		for _, volume := range r.items(pod.Child("volumes")) {
			if r.text(volume.Child("name")) == r.text(mount.Child("name")) {
				names = append(names, volume.Child("configMap", "name"))
			}
		}
	}
	for _, name := range names {
		if source, found := r.named("ConfigMap", name); found {
			for path := range tree.Scalars(r.get(source.Child("data")), nil) {
				words = append(words, r.pair(path.Key(), source.Child("data").Child(path...))...)
			}
		}
	}
	return words
}

// wordsBeside are the fields that an operator makes a pod set's command line from, such as rayStartParams. Those of the whole workload go to its first set.
func (r release) wordsBeside(object int, set workload.PodSet, sets []workload.PodSet) (words []word) {
	if set.TemplatePath == "" {
		return nil
	}
	templates := make([]tree.Path, len(sets))
	for i, other := range sets {
		templates[i] = tree.ParseField(other.TemplatePath)
	}
	for path := range tree.Scalars(r[object].Object["spec"], tree.Path{"spec"}) {
		owner := max(0, slices.IndexFunc(templates, func(template tree.Path) bool { return path.HasPrefix(template.Parent()) }))
		if sets[owner].TemplatePath == set.TemplatePath && !slices.ContainsFunc(templates, path.HasPrefix) {
			words = append(words, r.pair("--"+path.Key(), trace.Field{Object: object, Path: path})...)
		}
	}
	return words
}

func (r release) pair(name string, value trace.Field) []word {
	if words := wordsOf(r.text(value), value); len(words) > 0 {
		return append([]word{{text: name}}, words...)
	}
	return []word{{text: name}, unknown}
}
