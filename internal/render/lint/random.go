package lint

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

// Random is what a render got from the functions whose results differ from run to run.
type Random struct {
	// Strings are the random strings, and Files the templates that asked for them.
	Strings []string
	Files   map[string]bool
	// Keys counts the keys, certificates and hashes.
	Keys int
}

func (r Random) count() int { return len(r.Strings) + r.Keys }

// randomWarnings reports what would be made anew by each upgrade, although the release could be looked up.
func (l *linter) randomWarnings() []report.Finding {
	findings := l.regenerated()
	if !l.randomMayReachObjects() {
		return findings
	}
	existing := l.afterDeployment()
	next := l.Render(Trial{Seed: 1, Existing: existing})
	if !slices.ContainsFunc(l.changes(l.First, next), l.matters) {
		return findings
	}
	// The first render may differ only by being an install, so compare two upgrades.
	byObject := map[string][]change{}
	for _, c := range l.changes(next, l.Render(Trial{Seed: 2, Existing: existing})) {
		if l.matters(c) {
			byObject[c.object().String()] = append(byObject[c.object().String()], c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byObject)) {
		findings = append(findings, l.random(byObject[name]))
	}
	return findings
}

// persistentObjects is the objects that stay with the release, and that an upgrade applies again.
func (l *linter) persistentObjects() []Object {
	objects := slices.Clone(l.Objects)
	for _, hook := range l.Hooks {
		upgrades := slices.Contains(hook.Hook.Events, release.HookPreUpgrade) || slices.Contains(hook.Hook.Events, release.HookPostUpgrade)
		if upgrades && hook.text("kind") == "Secret" && !slices.Contains(hook.Hook.DeletePolicies, release.HookSucceeded) {
			objects = append(objects, hook)
		}
	}
	return objects
}

// secretsWithoutLookup is the Secrets whose old contents the chart does not ask for.
func (l *linter) secretsWithoutLookup() []Object {
	return slices.DeleteFunc(l.persistentObjects(), func(o Object) bool {
		return l.LookedUp(l.queryFor(o)) || o.text("kind") != "Secret"
	})
}

func (l *linter) queryFor(o Object) Query {
	q := Query{o.text("apiVersion"), o.text("kind"), o.text("metadata", "namespace"), o.text("metadata", "name")}
	if q.Namespace == "" {
		q.Namespace = l.Namespace
	}
	return q
}

// randomMayReachObjects spares the trials for the usual chart, which looks up each Secret that it fills.
// A chart of a few files is tried all the same, since that costs little and its lookup may be of no use.
func (l *linter) randomMayReachObjects() bool {
	random := l.First.Random
	generated := random.Strings[:min(len(random.Strings), 100)]
	const fewFiles = 5
	if len(generated) == 0 || len(l.First.Files) <= fewFiles {
		return len(generated) > 0
	}
	for _, secret := range l.secretsWithoutLookup() {
		if random.Files[secret.File] || slices.ContainsFunc(generated, func(text string) bool { return secretContains(secret, text) }) {
			return true
		}
	}
	generated = strings.Fields(strings.Join(generated, " ") + " " + strings.ToLower(strings.Join(generated, " ")))
	for _, o := range l.Objects {
		if o.text("kind") == "ConfigMap" && random.Files[o.File] && !l.LookedUp(l.queryFor(o)) {
			return true // It may hold a hash of one.
		}
		for field, value := range values.Leaves(o.Content) {
			text, _ := value.(string)
			shows := func(one string) bool { return strings.Contains(text, one) }
			if slices.ContainsFunc(generated, shows) && l.matters(change{Object: o, field: field}) {
				return true
			}
		}
	}
	return false
}

// afterDeployment is the answers to lookups once the first render has been applied.
func (l *linter) afterDeployment() map[Query]map[string]any {
	lookups := map[Query]map[string]any{}
	for _, o := range slices.Concat(l.Hooks, l.Objects) {
		content := o.Content
		plain, _ := content["stringData"].(map[string]any)
		for key, text := range plain {
			content = values.Path{"data", key}.With(content, base64.StdEncoding.EncodeToString(fmt.Append(nil, text)))
		}
		lookups[l.queryFor(o)] = content
	}
	return lookups
}

// matters leaves out what is random on purpose: an annotation that restarts pods, a Job's name, a test's pod.
func (l *linter) matters(c change) bool {
	if slices.Contains(c.field, "annotations") || slices.Contains(c.field, "labels") || c.text("kind") == "Job" {
		return false
	}
	isHook := c.text("metadata", "annotations", release.HookAnnotation) != ""
	return !isHook || slices.ContainsFunc(l.persistentObjects(), func(o Object) bool { return *o.object() == *c.object() })
}

func (l *linter) random(changes []change) report.Finding {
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
	if call, function, found := l.randomCall(c.File); found {
		finding.Notes = slices.Insert(finding.Notes, 0, fmt.Sprintf("%s:%d calls %s", call.File, call.Line, function))
		finding.Values = values.Naming(l.ValuesAt(call)...)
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
func (l *linter) randomCall(name string) (call report.Template, function string, found bool) {
	inHelpers := 0
	for own, text := range l.Templates() {
		if own != name && (!strings.HasPrefix(path.Base(own), "_") || !strings.HasPrefix(name, path.Dir(own)+"/")) {
			continue
		}
		for i, line := range strings.Split(text, "\n") {
			if randomFunction.MatchString(line) {
				call, function, inHelpers = report.Template{File: own, Line: i + 1}, randomFunction.FindString(line), inHelpers+1
				if own == name {
					return call, function, true
				}
			}
		}
	}
	return call, function, inHelpers == 1
}

// regenerated notes certificates and keys. Charts that make them anew mostly replace all their users too.
func (l *linter) regenerated() []report.Finding {
	if l.First.Random.Keys == 0 {
		return nil
	}
	for _, secret := range l.secretsWithoutLookup() {
		if secretContains(secret, "PRIVATE KEY-----") {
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
func (l *linter) inSecret(text string) bool {
	return slices.ContainsFunc(l.Objects, func(o Object) bool { return o.text("kind") == "Secret" && secretContains(o, text) })
}

func secretContains(secret Object, text string) bool {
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
