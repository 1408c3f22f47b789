package merges

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// Site is one call, in a template, of a function that changes its first argument.
type Site struct {
	File     string
	Line     int
	Function string
	// Target is the first argument as it is written.
	Target string
	// InPlace means that the call is there for the change, and not for its result.
	InPlace bool
	// Carried means that Target is declared before a loop that both changes and prints it.
	Carried bool
}

// Rewriter has a chart's templates say which call is running, since a template function cannot find that out.
type Rewriter struct {
	sites []Site
	ids   map[string]int
	done  map[string]string
}

// NewRewriter serves one chart, and keeps its work for later renders.
func NewRewriter() *Rewriter { return &Rewriter{ids: map[string]int{}, done: map[string]string{}} }

// hooks names the function that stands in for each that changes a map.
var hooks = map[string]string{
	"merge": "berthMerge", "mustMerge": "berthMerge", "mergeOverwrite": "berthMerge", "mustMergeOverwrite": "berthMerge",
	"set": "berthSet", "unset": "berthUnset",
}

var changingCall = regexp.MustCompile(`(?:merge|Merge|Overwrite|set)\s+[$.(d]`)

// Rewrite gives a template with the same output, but not the same lines. A trial also needs its loops marked.
func (r *Rewriter) Rewrite(file string, text []byte, forTrial bool) []byte {
	key := fmt.Sprint(forTrial, file)
	if _, known := r.done[key]; !known {
		r.done[key] = r.rewrite(file, string(text), forTrial)
	}
	if r.done[key] == "" {
		return text
	}
	return []byte(r.done[key])
}

func mentionsChange(text string) bool {
	for _, word := range []string{"merge", "Merge", "set"} {
		for rest := text; ; {
			at := strings.Index(rest, word)
			if at < 0 {
				break
			}
			if changingCall.MatchString(rest[at:min(len(rest), at+40)]) {
				return true
			}
			rest = rest[at+len(word):]
		}
	}
	return false
}

func (r *Rewriter) rewrite(file, text string, forTrial bool) string {
	if !mentionsChange(text) && (!forTrial || !strings.Contains(text, "range")) {
		return ""
	}
	trees, top := map[string]*parse.Tree{}, parse.New(file)
	top.Mode = parse.SkipFuncCheck
	if _, err := top.Parse(text, "", "", trees); err != nil {
		return "" // Helm will report it.
	}
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		e := &editor{Rewriter: r, file: file, forTrial: forTrial, root: trees[name].Root, aliases: map[string]*parse.PipeNode{}}
		e.list(e.root)
		if name == file {
			out.WriteString(e.root.String())
		} else {
			fmt.Fprintf(&out, "{{define %q}}%s{{end}}", name, e.root)
		}
	}
	return out.String()
}

// editor rewrites one template or define.
type editor struct {
	*Rewriter
	file     string
	forTrial bool
	root     *parse.ListNode
	// aliases holds the declarations, such as $labels := .Values.labels, that only give a map another name.
	aliases map[string]*parse.PipeNode
	// loop is the innermost range.
	loop *parse.RangeNode
}

func (e *editor) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	var nodes []parse.Node
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.TextNode:
			// Printed before an action, a final brace would open it early.
			if text, ok := strings.CutSuffix(string(n.Text), "{"); ok {
				node = verbatim(fmt.Sprintf("{{%q}}", text+"{"))
			}
		case *parse.ActionNode:
			e.action(n.Pipe)
		case *parse.TemplateNode:
			e.pipe(n.Pipe, false)
		case *parse.IfNode:
			e.branch(&n.BranchNode)
		case *parse.WithNode:
			e.branch(&n.BranchNode)
		case *parse.RangeNode:
			outer := e.loop
			e.loop = n
			e.branch(&n.BranchNode)
			if e.loop = outer; e.forTrial && prints(n.List) {
				loop := strconv.Quote(fmt.Sprint(e.file, ":", n.Pos))
				nodes = append(nodes, verbatim("{{berthLoop "+loop+"}}"))
				n.List.Nodes = slices.Insert(n.List.Nodes, 0, verbatim("{{berthTurn "+loop+" .}}"))
			}
		}
		nodes = append(nodes, node)
	}
	list.Nodes = nodes
}

// verbatim is source text to be printed as it is.
func verbatim(source string) parse.Node {
	return &parse.TextNode{NodeType: parse.NodeText, Text: []byte(source)}
}

func (e *editor) branch(node *parse.BranchNode) {
	e.pipe(node.Pipe, node.NodeType == parse.NodeIf)
	e.list(node.List)
	e.list(node.ElseList)
}

func (e *editor) action(pipe *parse.PipeNode) {
	if len(pipe.Decl) != 1 {
		e.pipe(pipe, false)
		return
	}
	name, last := pipe.Decl[0].Ident[0], pipe.Cmds[len(pipe.Cmds)-1]
	ontoItself := len(last.Args) > 1 && last.Args[1].String() == name
	e.pipe(pipe, name == "$_" || ontoItself || !isRead(e.root, name))
	if !pipe.IsAssign && !ontoItself {
		e.aliases[name] = pipe
	}
}

// pipe marks the calls in a pipeline. discarded says that nothing depends on its result.
func (e *editor) pipe(pipe *parse.PipeNode, discarded bool) {
	if pipe == nil {
		return
	}
	for i, command := range pipe.Cmds {
		function, _ := command.Args[0].(*parse.IdentifierNode)
		changes := function != nil && hooks[function.Ident] != "" && len(command.Args) > 1
		inPlace := changes && discarded && i == len(pipe.Cmds)-1
		var target string
		if changes {
			target = command.Args[1].String()
		}
		for j, argument := range command.Args {
			if chain, ok := argument.(*parse.ChainNode); ok {
				argument = chain.Node
			}
			inner, _ := argument.(*parse.PipeNode)
			e.pipe(inner, inPlace && j == 1)
		}
		if changes {
			e.mark(command, Site{File: e.file, Line: pipe.Line, Function: function.Ident, Target: target, InPlace: inPlace})
		}
	}
}

func (e *editor) mark(command *parse.CommandNode, site Site) {
	alias := e.aliases[site.Target]
	site.Carried = alias != nil && e.loop != nil && alias.Pos < e.loop.Pos && shows(e.loop.List, site.Target, site.Function != "set")
	place := fmt.Sprint(e.file, ":", command.Pos)
	id, known := e.ids[place]
	if !known {
		id = len(e.sites)
		e.ids[place], e.sites = id, append(e.sites, site)
	}
	command.Args[0] = parse.NewIdentifier(fmt.Sprint(hooks[site.Function], " ", id))
	if alias != nil && e.forTrial && site.InPlace && !site.Carried && prints(e.root) {
		own := parse.NewIdentifier(fmt.Sprint("berthOwn ", id))
		alias.Cmds = append(alias.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{own}})
	}
}
