package render

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// randomWarnings reports what would be made anew by each upgrade, although the release could be looked up.
func (in *inspection) randomWarnings() []report.Finding {
	findings := in.regenerated()
	if !in.randomMayReachObjects() {
		return findings
	}
	next := in.try(variation{seed: 1})
	if !slices.ContainsFunc(in.changes(in.first, next), in.matters) {
		return findings
	}
	// The first render may differ only by being an install, so compare two upgrades.
	byObject := map[string][]change{}
	for _, c := range in.changes(next, in.try(variation{seed: 2})) {
		if in.matters(c) {
			byObject[c.object().String()] = append(byObject[c.object().String()], c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byObject)) {
		findings = append(findings, in.random(byObject[name]))
	}
	return findings
}

// lasting is the objects that stay with the release, and that an upgrade applies again.
func (in *inspection) lasting() []Object {
	objects := slices.Clone(in.output.objects)
	for _, hook := range in.output.hooks {
		upgrades := slices.Contains(hook.Hook.Events, release.HookPreUpgrade) || slices.Contains(hook.Hook.Events, release.HookPostUpgrade)
		if upgrades && hook.text("kind") == "Secret" && !slices.Contains(hook.Hook.DeletePolicies, release.HookSucceeded) {
			objects = append(objects, hook)
		}
	}
	return objects
}

// freshSecrets is the Secrets whose old contents the chart does not ask for.
func (in *inspection) freshSecrets() []Object {
	return slices.DeleteFunc(in.lasting(), func(o Object) bool {
		_, lookedUp := in.lookups[in.queryFor(o)]
		return lookedUp || o.text("kind") != "Secret"
	})
}

func (in *inspection) queryFor(o Object) query {
	q := query{o.text("apiVersion"), o.text("kind"), o.text("metadata", "namespace"), o.text("metadata", "name")}
	if q.Namespace == "" {
		q.Namespace = in.Namespace
	}
	return q
}

// randomMayReachObjects spares the trials for the usual chart, which looks up each Secret that it fills.
// A chart of a few files is tried all the same, since that costs little and its lookup may be of no use.
func (in *inspection) randomMayReachObjects() bool {
	d := in.first.dice
	rolled := d.rolled[:min(len(d.rolled), 100)]
	const fewFiles = 5
	if len(rolled) == 0 || len(in.first.files) <= fewFiles {
		return len(rolled) > 0
	}
	for _, secret := range in.freshSecrets() {
		if d.rolledIn[secret.File] || slices.ContainsFunc(rolled, func(text string) bool { return holds(secret, text) }) {
			return true
		}
	}
	rolled = strings.Fields(strings.Join(rolled, " ") + " " + strings.ToLower(strings.Join(rolled, " ")))
	for _, o := range in.output.objects {
		if _, lookedUp := in.lookups[in.queryFor(o)]; o.text("kind") == "ConfigMap" && d.rolledIn[o.File] && !lookedUp {
			return true // It may hold a hash of one.
		}
		for field, value := range values.Leaves(o.Content) {
			text, _ := value.(string)
			shows := func(one string) bool { return strings.Contains(text, one) }
			if slices.ContainsFunc(rolled, shows) && in.matters(change{Object: o, field: field}) {
				return true
			}
		}
	}
	return false
}

// afterDeployment is the answers to lookups once the first render has been applied.
func (in *inspection) afterDeployment() map[query]map[string]any {
	lookups := maps.Clone(in.lookups)
	for _, o := range slices.Concat(in.output.hooks, in.output.objects) {
		content := o.Content
		plain, _ := content["stringData"].(map[string]any)
		for key, text := range plain {
			content = values.Path{"data", key}.With(content, base64.StdEncoding.EncodeToString(fmt.Append(nil, text)))
		}
		lookups[in.queryFor(o)] = content
	}
	return lookups
}

// matters leaves out what is random on purpose: an annotation that restarts pods, a Job's name, a test's pod.
func (in *inspection) matters(c change) bool {
	if slices.Contains(c.field, "annotations") || slices.Contains(c.field, "labels") || c.text("kind") == "Job" {
		return false
	}
	isHook := c.text("metadata", "annotations", release.HookAnnotation) != ""
	return !isHook || slices.ContainsFunc(in.lasting(), func(o Object) bool { return *o.object() == *c.object() })
}

func (in *inspection) random(changes []change) report.Finding {
	var fields []string
	for _, c := range changes[:min(len(changes), maxShown)] {
		fields = append(fields, c.fieldName())
	}
	c := changes[0]
	finding := report.Finding{
		Code: "template/random", Severity: report.Warning,
		Message:  fmt.Sprintf("%s gets a new random %s on each upgrade", c.object(), strings.Join(fields, ", ")),
		Object:   c.object(),
		Template: &report.Template{File: c.File},
		Notes:    []string{"a database keeps the password that it was first given, and running pods keep the old one until they restart"},
		Help:     "set it in the values or use an existing Secret, or have the chart keep the old one with lookup",
	}
	if call, function, found := in.randomCall(c.File); found {
		finding.Notes = slices.Insert(finding.Notes, 0, fmt.Sprintf("%s:%d calls %s", call.File, call.Line, function))
		finding.Values = naming(in.involved(call, "")...)
		if call.File == c.File {
			finding.Template = &call
		}
	}
	if len(finding.Values) == 1 {
		finding.Help = fmt.Sprintf("set %s, or have the chart keep the old one with lookup", finding.Values[0].Path)
	}
	return finding
}

var randomFunction = regexp.MustCompile(`\b(rand(AlphaNum|Alpha|Numeric|Ascii|Bytes)|uuidv4)\b`)

// randomCall finds the first call in the file, or else the only one in the helpers beside it.
func (t *task) randomCall(name string) (call report.Template, function string, found bool) {
	inHelpers := 0
	for _, m := range members(t.chart, nil) {
		for _, file := range m.Templates {
			own, number := path.Join(folder(m.mount), file.Name), 0
			if own != name && (!strings.HasPrefix(path.Base(own), "_") || !strings.HasPrefix(name, path.Dir(own)+"/")) {
				continue
			}
			for line := range strings.Lines(string(file.Data)) {
				if number++; randomFunction.MatchString(line) {
					call, function, inHelpers = report.Template{File: own, Line: number}, randomFunction.FindString(line), inHelpers+1
					if own == name {
						return call, function, true
					}
				}
			}
		}
	}
	return call, function, inHelpers == 1
}

// regenerated notes certificates and keys. Charts that make them anew mostly replace all their users too.
func (in *inspection) regenerated() []report.Finding {
	if in.first.dice.generated == 0 {
		return nil
	}
	for _, secret := range in.freshSecrets() {
		if holds(secret, "PRIVATE KEY-----") {
			return []report.Finding{{
				Code: "template/random", Severity: report.Note,
				Message:  fmt.Sprintf("%s gets a new key or certificate on each upgrade", secret.object()),
				Object:   secret.object(),
				Template: &report.Template{File: secret.File},
			}}
		}
	}
	return nil
}

// inSecret looks for text that base64 hides in the output.
func (in *inspection) inSecret(text string) bool {
	return slices.ContainsFunc(in.output.objects, func(o Object) bool { return o.text("kind") == "Secret" && holds(o, text) })
}

func holds(secret Object, text string) bool {
	data, _ := secret.Content["data"].(map[string]any)
	for key := range data {
		if strings.Contains(decodeBase64(secret.text("data", key)), text) {
			return true
		}
	}
	return false
}

// decodeBase64 gives as much as is valid. The API server's rehearsal reports the rest.
func decodeBase64(text string) string {
	data, _ := base64.StdEncoding.DecodeString(text)
	return string(data)
}
