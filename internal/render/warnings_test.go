package render

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// scenario is a chart of one template, unless it has more, and the findings that its values must give.
type scenario struct {
	name, defaults, template, given string
	more                            files
	want                            string
}

func (s scenario) render(t *testing.T) *Result {
	t.Helper()
	chart := files{"values.yaml": s.defaults, "templates/a.yaml": s.template}
	for name, text := range s.more {
		chart[name] = text
	}
	return mustRender(t, chart.open(t, Options{}), Request{Values: stack(t, s.given), Warn: true})
}

func runScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			result := s.render(t)
			if diff := cmp.Diff(s.want, strings.Join(summary(result.Findings), "; ")); diff != "" {
				t.Errorf("%s\n%+v", diff, result.Findings)
			}
		})
	}
}

func TestUnreadKeys(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "misspelt", defaults: "size: 1", template: configMap("a", "a: x{{ .Values.size }}"), given: "sise: 2", want: "values/unread sise"},
		{name: "declared but dead", defaults: "size: 1", template: configMap("a", "a: x"), given: "size: 2", want: "values/unread size"},
		{name: "a copied default", defaults: "size: 1", template: configMap("a", "a: x"), given: "size: 1"},
		{name: "within with", template: configMap("a", "a: x{{ with .Values.log }}y{{ .level }}{{ end }}"), given: "log: {levle: 1}", want: "values/unread log.levle"},
		{name: "within a list", template: configMap("a", "a: x{{ range .Values.users }}{{ .name }}{{ end }}"), given: "users: [{name: a, rol: b}]", want: "values/unread users[0].rol"},
		{
			name: "through a helper", given: "image: {tag: a, tga: b}", want: "values/unread image.tga",
			template: `{{ define "tag" }}{{ $i := .of }}{{ $i.tag }}{{ end }}` + configMap("a", `a: {{ include "tag" (dict "of" .Values.image "root" $) }}`),
		},
		{name: "switched off", template: configMap("a", "a: x{{ if .Values.up }}{{ toYaml .Values.free }}{{ .Values.one.two }}{{ end }}"), given: "free: {any: 1}\none: {two: 2}"},
		{name: "index and dig", template: configMap("a", `a: x{{ if false }}{{ index .Values "a-b" }}{{ dig "c" "d" "" .Values.AsMap }}{{ end }}`), given: "a-b: 1\nc: {d: 2}"},
		{name: "computed name", template: configMap("a", `a: x{{ index .Values (print "si" "ze") }}`), given: "size: 1\nother: 2", want: "values/unread other"},
		{name: "tpl, switched off", template: configMap("a", "a: x{{ if false }}{{ tpl .Values.url . }}{{ end }}"), given: "url: '{{ .Values.host }}'\nhost: h"},
		{name: "tpl of a file", template: configMap("a", `a: x{{ if false }}{{ tpl (.Files.Get "conf") . }}{{ end }}`), more: files{"conf": "{{ .Values.host }}"}, given: "host: h"},
		{name: "anchors and globals", template: configMap("a", "a: x{{ .Values.size }}"), given: "x-size: &size 3\nsize: *size\nglobal: {any: 1}"},
		{name: "notes", template: configMap("a", "a: x"), more: files{"templates/NOTES.txt": "{{ .Values.motto }}"}, given: "motto: hi"},
		{
			name: "aliased subchart, switched off", template: configMap("a", "a: x"), want: "values/unread store.sise",
			given: "store: {enabled: false, size: 2, sise: 3}\ntags: {data: true}",
			more: files{
				"Chart.yaml":                 chartYAML("demo") + "dependencies: [{name: db, version: 1.0.0, alias: store, condition: store.enabled, tags: [data]}]",
				"charts/db/templates/b.yaml": configMap("b", "b: x{{ .Values.size }}"),
			},
		},
		{
			name: "the cause of an error", template: configMap("a", `a: {{ required "need a host" .Values.host }}`), given: "hots: h",
			want: "template/required templates/a.yaml:7 host; values/unread hots",
		},
	})
}

func TestUnreadKeysSayWhereTheyBelong(t *testing.T) {
	session := files{
		"values.yaml":      "replicaCount: 1\nimage: {tag: a}\nresources: {cpu: 1}\napi: {port: 1}\nweb: {port: 2}",
		"templates/a.yaml": configMap("a", "a: x{{ .Values.replicaCount }}{{ .Values.image.tag }}{{ .Values.resources.cpu }}{{ .Values.api.port }}{{ .Values.web.port }}"),
	}.open(t, Options{})
	for given, want := range map[string]string{
		"replicaCont: 2":           "replicaCount",
		"replica_count: 2":         "replicaCount",
		"replicas: 2":              "replicaCount",
		"cpu: 2":                   "resources.cpu",
		"image: {replicaCount: 2}": "replicaCount",
		"image.tag: b":             "image.tag",
		"demo: {replicaCount: 2}":  "replicaCount",
		"resorces: {cpu: 2}":       "resources",
		"port: 3":                  "",
		"colour: red":              "",
	} {
		result := mustRender(t, session, Request{Values: stack(t, given), Warn: true})
		got := ""
		for _, move := range result.Moves {
			got += move.To.String()
		}
		if len(result.Findings) != 1 || got != want || !strings.Contains(result.Findings[0].Help, want) {
			t.Errorf("%s: moves to %q, want %q; %+v", given, got, want, result.Findings)
		}
	}
}

func TestSharedMaps(t *testing.T) {
	const (
		defaults = "base: {queue: any, limits: {cpu: 1}}"
		workers  = "workers: {a: {queue: mail, limits: {cpu: 2}}, b: {}}"
	)
	each := func(prepare string) string {
		return "{{ range $name, $own := .Values.workers }}" + prepare + "\n" + configMap("{{ $name }}", "a: {{ toJson $c | quote }}") + "{{ end }}"
	}
	leak := "template/shared-map templates/a.yaml:1 base"
	scenarios := []scenario{
		{name: "overwrite", template: each("{{ $c := mergeOverwrite $.Values.base $own }}"), want: leak},
		{name: "piped", template: each("{{ $c := $own | mustMergeOverwrite $.Values.base }}"), want: leak},
		{name: "middle argument", template: each("{{ $c := mergeOverwrite (dict) $.Values.base $own }}"), want: leak + ".limits"},
		{name: "result discarded", template: each("{{ $c := $.Values.base }}{{ $_ := mergeOverwrite $c $own }}"), want: leak},
		{name: "set", template: each(`{{ if $own }}{{ $_ := set $.Values.base "x" 1 }}{{ end }}{{ $c := $.Values.base }}`), want: leak},
		{name: "unset", template: each(`{{ $c := $.Values.base }}{{ if $own }}{{ $_ := unset $c "queue" }}{{ end }}`), want: leak},
		{name: "one copy for all", template: "{{ $b := deepCopy .Values.base }}" + each("{{ $c := mergeOverwrite $b $own }}"), want: "template/shared-map templates/a.yaml:1"},
		{
			name: "one copy, set in the loop", want: "template/shared-map templates/a.yaml:1",
			template: "{{ $c := deepCopy .Values.base }}" + each(`{{ if $own }}{{ $_ := set $c "x" 1 }}{{ end }}`),
		},
		{name: "a record of what was seen", template: "{{ $seen := dict }}" + each(`{{ $c := len $seen }}{{ $_ := set $seen $name 1 }}`)},
		{name: "a copy each", template: each("{{ $c := mergeOverwrite (deepCopy $.Values.base) $own }}")},
		{name: "into its own item", template: each("{{ $c := merge $own $.Values.base }}")},
		{name: "always set", template: each(`{{ $c := $.Values.base }}{{ $_ := set $c "name" $name }}{{ $_ := toJson $own }}`)},
		{
			name:     "gathering on purpose",
			template: `{{ range .Values.workers }}{{ $_ := mergeOverwrite $.Values.base . }}{{ end }}` + configMap("a", "a: {{ toJson .Values.base | quote }}"),
		},
		{
			name: "a file that prepares values", template: configMap("a", "a: {{ toJson .Values.base | quote }}"),
			more: files{"templates/z.yaml": `{{ $_ := mergeOverwrite .Values.base .Values.workers.a }}`},
		},
		{
			name: "a password kept for all", template: configMap("a", `{{ $_ := include "keep" . }}a: {{ len .Values.base.password | quote }}`),
			more: files{"templates/z.yaml": `{{ define "keep" }}{{ $_ := set .Values.base "password" (.Values.base.password | default (randAlpha 9)) }}{{ end }}` +
				configMap("z", `{{ $_ := include "keep" . }}z: z`)},
		},
		{
			name: "across files", template: configMap("a", "a: {{ toJson .Values.base | quote }}"), want: "template/shared-map templates/z.yaml:1 base",
			more: files{"templates/z.yaml": `{{ $_ := mergeOverwrite .Values.base .Values.workers.a }}` + configMap("z", "z: {{ .Values.base.queue }}")},
		},
		{
			name: "in a helper", want: leak,
			template: `{{ define "c" }}{{ $c := .base }}{{ $_ := mergeOverwrite $c .own }}{{ toJson $c }}{{ end }}` + configMap("a",
				`a: {{ include "c" (dict "base" .Values.base "own" .Values.workers.a) | quote }}`,
				`b: {{ include "c" (dict "base" .Values.base "own" .Values.workers.b) | quote }}`),
		},
		{
			name: "into itself", template: "{{ $c := merge .Values.base $ }}" + configMap("a", "a: {{ toYaml $c | quote }}"),
			want: "template/self-merge templates/a.yaml:1 base",
		},
	}
	for i := range scenarios {
		scenarios[i].defaults = defaults + "\n" + workers
	}
	runScenarios(t, scenarios)
}

func TestLostValues(t *testing.T) {
	const defaults = "base: {retries: 3, trace: true}\nown: {}"
	runScenarios(t, []scenario{
		{
			name: "merge", defaults: defaults, given: "own: {retries: 0, trace: false}",
			template: configMap("a", "a: {{ merge (deepCopy .Values.own) .Values.base | toJson | quote }}"),
			want:     "template/merge-loses-value templates/a.yaml:7 own.retries,own.trace",
		},
		{
			name: "mergeOverwrite", defaults: defaults, given: "own: {retries: 0, trace: false}",
			template: configMap("a", "a: {{ mergeOverwrite (deepCopy .Values.base) .Values.own | toJson | quote }}"),
		},
		{
			name: "not printed", defaults: defaults + "\nx: 1", given: "own: {trace: false}",
			template: configMap("a", "{{ $c := merge (deepCopy .Values.own) .Values.base }}a: x{{ $c.retries }}{{ if false }}{{ $c.trace }}{{ end }}"),
		},
	})
}

func TestNumbers(t *testing.T) {
	quoted := configMap("a", "a: {{ .Values.v | quote }}")
	runScenarios(t, []scenario{
		{name: "exponent", template: quoted, given: "v: 10000000", want: "values/large-number templates/a.yaml v"},
		{name: "below a million", template: quoted, given: "v: 999999"},
		{name: "through int64", template: configMap("a", "a: {{ .Values.v | int64 | quote }}"), given: "v: 10000000"},
		{name: "as a number", template: "kind: Thing\nsize: {{ .Values.v }}", given: "v: 10000000"},
		{name: "in a Secret", template: "kind: Secret\ndata: {a: {{ .Values.v | toString | b64enc }} }", given: "v: 10000000", want: "values/large-number templates/a.yaml v"},
		{name: "tag", template: configMap("a", "a: server:{{ .Values.v }}"), given: "v: 1.10", want: "values/retyped templates/a.yaml v"},
		{name: "quoted tag", template: configMap("a", "a: server:{{ .Values.v }}"), given: `v: "1.10"`},
		{name: "leading zero", template: quoted, given: "v: 010", want: "values/retyped templates/a.yaml v"},
		{name: "file mode", template: "kind: Thing\nmode: {{ .Values.v }}", given: "v: 0644"},
		{name: "fraction", defaults: "v: 0.7", template: quoted, given: "v: 0.50"},
		{name: "quantity", template: "kind: Thing\nresources: {cpu: {{ .Values.v | quote }} }", given: "v: 1.0"},
		{name: "a word", defaults: "v: SE", template: quoted, given: "v: NO", want: "values/retyped templates/a.yaml v"},
		{name: "a printed string", defaults: "v: true", template: quoted, given: `v: "false"`},
		{name: "a switch", defaults: "v: false", template: quoted, given: "v: yes"},
	})
}

func TestRandomValues(t *testing.T) {
	secret := func(password string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata:\n  password: " + password + "\n"
	}
	const either = "{{ .Values.password | default (randAlphaNum 16) | b64enc }}"
	runScenarios(t, []scenario{
		{name: "each time", template: secret(either), want: "template/random templates/a.yaml:5 password"},
		{name: "given", template: secret(either), given: "password: mine"},
		{name: "looked up", template: secret(`{{ dig "data" "password" (randAlphaNum 16 | b64enc) (lookup "v1" "Secret" .Release.Namespace "db") }}`)},
		{name: "on install only", template: "{{ if .Release.IsInstall }}" + secret(either) + "{{ end }}"},
		{name: "in a ConfigMap", template: configMap("a", "id: {{ uuidv4 }}"), want: "template/random templates/a.yaml:7"},
		{name: "to restart pods", template: "kind: Thing\nmetadata: {name: a, annotations: {roll: {{ randAlphaNum 8 | quote }} }}"},
		{name: "a certificate", template: secret(`{{ (genSignedCert "a" nil nil 1 (genCA "ca" 1)).Key | b64enc }}`), want: "note template/random templates/a.yaml"},
		{name: "a key", template: secret(`{{ genPrivateKey "ecdsa" | b64enc }}`), want: "note template/random templates/a.yaml"},
	})
}

func TestValuesThatTemplatesChangeSilently(t *testing.T) {
	printing := func(expression string) string { return configMap("a", "a: {{ "+expression+" | quote }}") }
	free := configMap("a", "a: {{ toJson .Values.free | quote }}")
	runScenarios(t, []scenario{
		{name: "default takes 0 for unset", template: printing("print (.Values.a | default 2) .Values.b"), given: "a: 0\nb: 0", want: "values/zero-ignored templates/a.yaml a"},
		{name: "default takes false for unset", template: printing("default true .Values.tls.verify"), given: "tls: {verify: false}", want: "values/zero-ignored templates/a.yaml tls.verify"},
		{name: "default to false", template: printing("default false .Values.a"), given: "a: false"},
		{name: "the chart's own 0", defaults: "port: 0", template: printing("default 80 .Values.port"), given: "port: 0"},
		{name: "a cast of an amount", template: printing("int .Values.size"), given: "size: 16Gi", want: "values/not-a-number templates/a.yaml size"},
		{name: "a cast that only tests", template: printing("print (gt (int .Values.size) 0) .Values.size"), given: "size: 25%"},
		{name: "a number for %s", template: printing(`printf "v%s" .Values.tag`), given: "tag: 1.5", want: "values/misprinted templates/a.yaml tag"},
		{name: "a float for %d", template: printing(`printf "%d" .Values.port`), given: "port: 80", want: "values/misprinted templates/a.yaml port"},
		{name: "a list for a string", defaults: "hosts: ''", template: printing(".Values.hosts"), given: "hosts: [a, b]", want: "values/misprinted templates/a.yaml hosts"},
		{name: "an empty map", defaults: "free: {a: 1}", template: free, given: "free: {}", want: "values/empty templates/a.yaml free"},
		{name: "a blank key", defaults: "free: {a: 1}", template: free, given: "free:", want: "values/empty templates/a.yaml free"},
		{name: "null", defaults: "free: {a: 1}", template: free, given: "free: null"},
		{name: "an empty map for an empty map", defaults: "free: {}", template: free, given: "free: {}"},
		{name: "off as text", template: printing(".Values.mode"), given: "mode: off", want: "values/retyped templates/a.yaml mode"},
		{name: "no among words", template: configMap("a", "a: {{ toYaml .Values.list | quote }}"), given: "list: [SE, NO]", want: "values/retyped list[1]"},
		{name: "an undeclared switch", template: printing(`ternary "a" "b" (empty .Values.debug)`), given: "debug: 'false'", want: "values/quoted-boolean debug"},
		{name: "a quantity", defaults: "cpu: '1'", template: "kind: Pod\nresources: {cpu: {{ quote .Values.cpu }} }", given: "cpu: 0.50"},
		{name: "set makes a cycle", defaults: "app: {a: 1}", template: `{{ $_ := set .Values.app "root" $ }}`, want: "template/self-merge templates/a.yaml:1 app"},
	})
}
