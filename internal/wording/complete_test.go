package wording

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
)

// inspect visits the source of a package, without its tests.
func inspect(t *testing.T, dir string, visit func(ast.Node)) {
	paths, err := filepath.Glob(dir + "/*.go")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no source in %s: %v", dir, err)
	}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			visit(node)
		}
	}
}

func stringIn(node ast.Node) (string, bool) {
	literal, ok := node.(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return "", false
	}
	value, err := strconv.Unquote(literal.Value)
	return value, err == nil
}

func wantPage(t *testing.T, name string, code report.Code) {
	if _, has := report.Explain(code); !has {
		t.Errorf("%s has the code %s, which has no page in internal/report/codes", name, code)
	}
}

func TestEveryConstantOfACauseHasItsWords(t *testing.T) {
	names, named := map[[2]string]string{}, namedInWording(t)
	inspect(t, "../cause", func(node ast.Node) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || spec.Type == nil {
			return
		}
		for i, expression := range spec.Values {
			kind, name := fmt.Sprint(spec.Type), spec.Names[i].Name
			value, _ := stringIn(expression)
			if other, taken := names[[2]string{kind, value}]; taken && value != "" {
				t.Errorf("%s has the value of %s, and so its words", name, other)
			}
			names[[2]string{kind, value}] = name
			worded := true
			switch kind {
			case "Simple", "LimitRangeBound":
				worded = named.Has(name)
				wantPage(t, name, cause.Simple(value).Code())
			case "Topic":
				worded = named.Has(name) // An empty entry in a table keeps a topic silent on purpose.
			case "Part":
				worded = parts[cause.Part(value)] != "" || cause.Part(value) == cause.Objects
			case "Reason":
				worded = reasons[cause.Reason(value)]+advisedReasons[cause.Reason(value)].anyone != ""
			}
			if !worded {
				t.Errorf("%s %s has no words", kind, name)
			}
		}
	})
	if len(names) < 10 {
		t.Errorf("found only %v", names)
	}
}

// namedInWording is all that this package's source takes from package cause. A rule or a topic may be worded
// by logic, which a test could reach only with the right particulars.
func namedInWording(t *testing.T) sets.Set[string] {
	named := sets.New[string]()
	inspect(t, ".", func(node ast.Node) {
		if selector, ok := node.(*ast.SelectorExpr); ok && fmt.Sprint(selector.X) == "cause" {
			named.Insert(selector.Sel.Name)
		}
	})
	return named
}

func TestEveryRuleWithParticularsHasItsWords(t *testing.T) {
	worded := namedInWording(t)
	inspect(t, "../cause", func(node ast.Node) {
		method, ok := node.(*ast.FuncDecl)
		if !ok || method.Recv == nil || method.Name.Name != "Code" {
			return
		}
		rule := fmt.Sprint(method.Recv.List[0].Type)
		if !worded.Has(rule) {
			t.Errorf("rule %s has no words", rule)
		}
		for node := range ast.Preorder(method.Body) {
			if code, _ := stringIn(node); strings.Contains(strings.Trim(code, "/"), "/") {
				wantPage(t, rule, report.Code(code))
			}
		}
	})
}
