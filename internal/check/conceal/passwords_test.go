package conceal_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/report"
)

func parse(t *testing.T, text string) (content map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &content); err != nil {
		t.Fatal(err)
	}
	return content
}

// In each text, exactly hunter2 must be hidden.
func TestMasked(t *testing.T) {
	for _, text := range []string{
		`{auth: {adminPassword: hunter2, user: admin, existingSecret: login}}`,
		`{env: [{name: PGPASSWORD, value: hunter2}, {name: DB_PASS, value: hunter2}, {name: BYPASS, value: cache}]}`,
		`{env: [{name: ALLOW_EMPTY_PASSWORD, value: "yes"}, {name: DB_PASSWORD, value: $(LOGIN)}, {name: PASSWORD_FILE, value: /run/login}]}`,
		`{env: [{name: URL, value: "postgres://app:hunter2@db:5432/x?password=hunter2&ssl=on"}, {name: API, value: "https://api:8443/@me"}]}`,
		`{env: [{name: DSN, value: "app:hunter2@tcp(db:3306)/x"}, {name: DB, value: "mysql://app:hunter2@tcp(db)/x"}, {name: IMAGE, value: "app:1@sha256:0"}]}`,
		`{env: [{name: JAVA_OPTS, value: "-Xmx1g -Ddb.password=hunter2 -Dmode=quick"}]}`,
		`{args: [--api-key=hunter2, --requirepass, hunter2, --use-token, --port, "80", --max-tokens=4096]}`,
		`{command: [sh, -c, "TOKEN='hunter2' serve --password hunter2 --port 80; curl -H 'Authorization: Bearer hunter2'"]}`,
		`{httpHeaders: [{name: Authorization, value: hunter2}, {name: Accept, value: text/plain}]}`,
		`{data: {app.yaml: "user: app\npassword: hunter2\n", app.json: '{"token":"hunter2","port":80}'}}`,
	} {
		given := parse(t, text)
		if diff := cmp.Diff(parse(t, strings.ReplaceAll(text, "hunter2", report.Hidden)), conceal.Masked(given)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
		if !cmp.Equal(given, parse(t, text)) {
			t.Errorf("%s was changed in place", text)
		}
	}
}

func TestMaskedHidesAWholeArgument(t *testing.T) {
	got := conceal.Masked(parse(t, `{args: ["--password=two words; & more"]}`))
	if diff := cmp.Diff(parse(t, `{args: [--password=(hidden)]}`), got); diff != "" {
		t.Error(diff)
	}
}

func TestStoredDiff(t *testing.T) {
	const patch = `@@ -1,9 +1,9 @@
       - args:
         - --token
-        - %s
+        - %s
         env:
         - name: DB_PASSWORD
-          value: %s
+          value: %s
         - name: LOGIN
           value: %s
         - name: MODE
-          value: slow
+          value: quick
`
	stored := &report.Diff{
		Objects: []report.ObjectChange{{Patch: fmt.Sprintf(patch, "old-otter", "new-otter", "old-walrus", `"123"`, "same-stoat")}},
		Values: []report.ValueChange{
			{Path: "env[0].value", Before: "old-walrus", After: "123"}, {Path: "flags", After: "--password=badger"}, {Path: "mode", Before: "slow", After: "quick"},
		},
	}
	const hidden = report.Hidden
	want := &report.Diff{
		Objects: []report.ObjectChange{{Patch: fmt.Sprintf(patch, hidden, hidden, hidden, hidden, hidden)}},
		Values: []report.ValueChange{
			{Path: "env[0].value", Before: hidden, After: hidden}, {Path: "flags", After: "--password=" + hidden}, {Path: "mode", Before: "slow", After: "quick"},
		},
	}
	got := conceal.StoredDiff(stored, parse(t, `{auth: {password: same-stoat}, env: [{name: DB_PASSWORD, value: "123"}]}`))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(stored.Objects[0].Patch, "old-walrus") {
		t.Error("the stored diff was changed in place")
	}
}
