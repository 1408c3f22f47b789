package report

import (
	"embed"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// Each code's page is its help text, its SARIF rule and its section of the manual.
//
//go:embed codes
var pages embed.FS

// Page describes a finding code, in Markdown.
type Page struct {
	Summary string
	Detail  string
}

// Codes lists every finding code, in order.
func Codes() []Code {
	// Glob fails only on a bad pattern.
	files, _ := fs.Glob(pages, "codes/*/*.md")
	codes := make([]Code, len(files))
	for i, file := range files {
		codes[i] = Code(strings.TrimSuffix(strings.TrimPrefix(file, "codes/"), ".md"))
	}
	return codes
}

// Explain returns a code's page, if there is such a code.
func Explain(code Code) (Page, bool) {
	text, err := pages.ReadFile("codes/" + string(code) + ".md")
	summary, detail, _ := strings.Cut(string(text), "\n")
	return Page{Summary: summary, Detail: strings.TrimSpace(detail)}, err == nil && code.Stage() != string(code)
}

// otherDeployers begin the paragraphs of a page that are only for those who deploy in that way.
var otherDeployers = []string{"With Helm, ", "With Flux, ", "With Argo CD, ", "With kubectl, "}

// OnServer is the page for a server's users, without the advice that their commands cannot follow.
func (p Page) OnServer() Page {
	paragraphs := slices.DeleteFunc(strings.Split(p.Detail, "\n\n"), func(paragraph string) bool {
		return slices.ContainsFunc(otherDeployers, func(lead string) bool { return strings.HasPrefix(paragraph, lead) })
	})
	return Page{Summary: p.Summary, Detail: strings.Join(paragraphs, "\n\n")}
}

// WriteReference writes every code's page as one page of the manual.
func WriteReference(w io.Writer) error {
	var page strings.Builder
	preface, err := pages.ReadFile("codes/preface.md")
	if err != nil {
		return err
	}
	page.Write(preface)
	stage := ""
	for _, code := range Codes() {
		if code.Stage() != stage {
			stage = code.Stage()
			fmt.Fprintf(&page, "\n## %s\n", stage)
		}
		explained, _ := Explain(code)
		fmt.Fprintf(&page, "\n### `%s`\n\n%s\n\n%s\n", code, explained.Summary, explained.Detail)
	}
	_, err = io.WriteString(w, page.String())
	return err
}
