package parallel

import (
	"maps"
	"path"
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
	for _, from := range r.items(container.Child("envFrom")) {
		if source, found := r.named("ConfigMap", from.Child("configMapRef", "name")); found {
			words = append(words, r.entries(source, r.keys(source.Child("data")))...)
		}
		if source, found := r.named("Secret", from.Child("secretRef", "name")); found {
			for _, key := range slices.Concat(r.keys(source.Child("data")), r.keys(source.Child("stringData"))) {
				words = append(words, word{text: key}, unknown)
			}
		}
	}
	for _, mount := range r.items(container.Child("volumeMounts")) {
		for _, volume := range r.items(pod.Child("volumes")) {
			if source, found := r.named("ConfigMap", volume.Child("configMap", "name")); found && r.text(volume.Child("name")) == r.text(mount.Child("name")) {
				words = append(words, r.entries(source, r.filesUsed(source, volume, mount, words))...)
			}
		}
	}
	return words
}

// filesUsed are the keys of a ConfigMap that a container mounts. If it names some of those, the others are taken to be for other containers.
func (r release) filesUsed(source, volume, mount trace.Field, words []word) []string {
	files := map[string]string{}
	for _, item := range r.items(volume.Child("configMap", "items")) {
		files[r.text(item.Child("path"))] = r.text(item.Child("key"))
	}
	if len(files) == 0 {
		for _, key := range r.keys(source.Child("data")) {
			files[key] = key
		}
	}
	if only := r.text(mount.Child("subPath")); only != "" {
		return []string{files[only]}
	}
	var named []string
	for _, w := range words {
		if key, found := files[path.Base(w.text)]; found && !slices.Contains(named, key) {
			named = append(named, key)
		}
	}
	if len(named) > 0 {
		return named
	}
	return slices.Sorted(maps.Values(files))
}

func (r release) keys(field trace.Field) []string {
	content, _ := r.get(field).(map[string]any)
	return slices.Sorted(maps.Keys(content))
}

func (r release) entries(configMap trace.Field, keys []string) (words []word) {
	for _, key := range keys {
		words = append(words, r.pair(key, configMap.Child("data", key))...)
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
	for field := range tree.Scalars(r[object].Object["spec"], tree.Path{"spec"}) {
		owner := max(0, slices.IndexFunc(templates, func(template tree.Path) bool { return field.HasPrefix(template.Parent()) }))
		if sets[owner].TemplatePath == set.TemplatePath && !slices.ContainsFunc(templates, field.HasPrefix) {
			words = append(words, r.pair("--"+field.Key(), trace.Field{Object: object, Path: field})...)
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
