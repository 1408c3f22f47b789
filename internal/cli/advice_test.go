package cli

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/report"
)

var (
	berthCommand = regexp.MustCompile("(?:^|`)berth ([^`]*)")
	longFlag     = regexp.MustCompile(`(?:^|[^\w-])--([a-z][a-z-]*)`)
	helmCommand  = regexp.MustCompile(`\bhelm (rollback|uninstall|upgrade|install|template|dependency)\b`)
	// notBerths are the flags of the user's own programs, and the one that is joined to a command for an admin.
	notBerths = []string{"tensor-parallel-size", "nproc-per-node", "kind"}
)

// unusable lists what a text advises and a server's user cannot do. A flag is that of the command that it follows, or else of berth deploy.
func unusable(root *cobra.Command, text string) (found []string) {
	lacks := func(command *cobra.Command, text string) {
		for _, flag := range longFlag.FindAllStringSubmatch(text, -1) {
			if command.Flag(flag[1]) == nil && !slices.Contains(notBerths, flag[1]) {
				found = append(found, "--"+flag[1])
			}
		}
	}
	for _, named := range berthCommand.FindAllStringSubmatch(text, -1) {
		if command, _, err := root.Find(strings.Fields(named[1])); err != nil {
			found = append(found, "berth "+named[1])
		} else {
			lacks(command, named[1])
		}
	}
	deploy, _, _ := root.Find([]string{"deploy"})
	lacks(deploy, berthCommand.ReplaceAllString(text, ""))
	return append(found, helmCommand.FindAllString(text, -1)...)
}

func TestWhatCountsAsUnusableAdvice(t *testing.T) {
	for text, want := range map[string]string{
		"pass --force-conflicts, or --set":         "[--force-conflicts]",
		"run `berth logs x --previous`":            "[]",
		"run `berth deploy --take-ownership`":      "[--take-ownership]",
		"run `berth mend x`, or helm rollback x 1": "[berth mend x helm rollback]",
	} {
		if got := fmt.Sprint(unusable(newRoot(), text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAServerAdvisesOnlyWhatItsUsersCanDo(t *testing.T) {
	root := newRoot()
	for _, code := range report.Codes() {
		page, _ := report.Explain(code)
		if page = page.OnServer(); page.Detail == "" {
			t.Errorf("the page of %s is empty on a server", code)
		}
		if found := unusable(root, page.Summary+"\n"+page.Detail); found != nil {
			t.Errorf("the page of %s names %v", code, found)
		}
	}
	for _, folder := range []string{"wording", "diagnose", "grant", "render", "render/lint"} {
		for place, text := range serverTexts(t, folder) {
			if found := unusable(root, text); found != nil {
				t.Errorf("%s names %v", place, found)
			}
		}
	}
}

// serverTexts are a package's strings, less the advice that is for another deployer.
func serverTexts(t *testing.T, folder string) map[string]string {
	paths, err := filepath.Glob(filepath.Join("..", folder, "*.go"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no source in %s: %v", folder, err)
	}
	files, texts := token.NewFileSet(), map[string]string{}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				texts[files.Position(literal.Pos()).String()], _ = strconv.Unquote(literal.Value)
			}
			field, ok := node.(*ast.KeyValueExpr)
			return !ok || !slices.Contains([]string{"helm", "flux", "argoCD", "kubectl"}, fmt.Sprint(field.Key))
		})
	}
	return texts
}
