package reads

import (
	"slices"
	"text/template/parse"
)

// maxSteps bounds the work on one chart. Past it, every value counts as read.
const maxSteps = 3_000_000

// walker runs templates over shapes instead of values, taking every branch.
type walker struct {
	defined map[string][]*parse.Tree
	root    *key
	shapes  map[string]*shape
	keys    int
	steps   int

	// walked holds each template with each argument that it has had, and running those on the stack.
	walked  map[visit]bool
	running map[*parse.Tree]bool
	// computedNames and expands say whether any include has a computed name, and whether tpl is used.
	computedNames, expands bool
	uses                   map[place][]use
}

type visit struct {
	tree *parse.Tree
	dot  *shape
}

type place struct {
	file string
	line int
}

// use is one reading of values. A nil node stands for the condition around a call of fail.
type use struct {
	node parse.Node
	keys []*key
}

// frame is the state within one template.
type frame struct {
	*walker
	at        place
	dot       *shape
	variables []variable
	// condition is what the innermost if or with has read.
	condition []*key
}

type variable struct {
	name  string
	value *shape
}

func (w *walker) run(tree *parse.Tree, dot *shape) {
	if w.running[tree] {
		w.markEscaped(dot)
		return
	}
	if w.walked[visit{tree, dot}] || w.steps > maxSteps {
		return
	}
	w.walked[visit{tree, dot}], w.running[tree] = true, true
	f := &frame{walker: w, at: place{file: tree.ParseName}, dot: dot, variables: []variable{{"$", dot}}}
	f.list(tree.Root)
	delete(w.running, tree)
}

func (w *walker) include(name string, dot *shape) {
	for _, tree := range w.defined[name] {
		w.run(tree, dot)
	}
}

func (f *frame) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		f.steps++
		switch node := node.(type) {
		case *parse.ActionNode:
			if result := f.declare(node.Pipe); len(node.Pipe.Decl) == 0 {
				f.consume(result)
			}
		case *parse.TemplateNode:
			f.include(node.Name, f.pipe(node.Pipe))
		case *parse.IfNode:
			f.branch(&node.BranchNode)
		case *parse.WithNode:
			f.branch(&node.BranchNode)
		case *parse.RangeNode:
			f.branch(&node.BranchNode)
		}
	}
}

func (f *frame) branch(node *parse.BranchNode) {
	dot, variables, condition := f.dot, len(f.variables), f.condition
	subject := f.pipe(node.Pipe)
	f.condition = nil
	for _, u := range f.uses[f.at] {
		f.condition = append(f.condition, u.keys...)
	}
	if node.NodeType == parse.NodeRange {
		subject = f.element(subject, true)
	}
	f.bind(node.Pipe, subject)
	if node.NodeType != parse.NodeIf {
		f.dot = subject
	}
	f.list(node.List)
	f.dot = dot
	f.list(node.ElseList)
	f.variables, f.condition = f.variables[:variables], condition
}

func (f *frame) declare(pipe *parse.PipeNode) *shape {
	result := f.pipe(pipe)
	f.bind(pipe, result)
	return result
}

// bind gives the value to the last variable. One before it is a range's key.
func (f *frame) bind(pipe *parse.PipeNode, value *shape) {
	for i, declared := range pipe.Decl {
		own := value
		if i < len(pipe.Decl)-1 {
			own = nil
		}
		if pipe.IsAssign {
			f.widen(declared.Ident[0], own)
		} else {
			f.variables = append(f.variables, variable{declared.Ident[0], own})
		}
	}
}

func (f *frame) variable(name string) *variable {
	for i, v := range slices.Backward(f.variables) {
		if v.name == name {
			return &f.variables[i]
		}
	}
	return &variable{}
}

// widen adds to what a variable may be, since the branch that assigns it may not be taken.
func (f *frame) widen(name string, value *shape) {
	v := f.variable(name)
	v.value = f.union(v.value, value)
}

func (f *frame) pipe(pipe *parse.PipeNode) *shape {
	if pipe == nil {
		return nil
	}
	f.at.line = pipe.Line
	var piped []argument
	for _, command := range pipe.Cmds {
		var arguments []argument
		for _, node := range command.Args[1:] {
			arguments = append(arguments, argument{node, f.operand(node)})
		}
		result := f.command(command.Args[0], append(arguments, piped...))
		piped = []argument{{command.Args[0], result}}
		if len(command.Args) > 1 {
			piped[0].node = command
		}
	}
	return piped[0].shape
}

func (f *frame) command(head parse.Node, arguments []argument) *shape {
	if function, ok := head.(*parse.IdentifierNode); ok {
		return f.call(function.Ident, arguments)
	}
	f.consume(f.all(arguments)) // A method, such as .Files.Get.
	return f.operand(head)
}

func (f *frame) operand(node parse.Node) *shape {
	var result *shape
	var names []string
	switch node := node.(type) {
	case *parse.PipeNode:
		return f.declare(node)
	case *parse.DotNode:
		result = f.dot
	case *parse.FieldNode:
		result, names = f.dot, node.Ident
	case *parse.VariableNode:
		result, names = f.variable(node.Ident[0]).value, node.Ident[1:]
	case *parse.ChainNode:
		result, names = f.operand(node.Node), node.Field
	}
	for _, name := range names {
		result = f.field(result, name)
	}
	return f.note(node, result)
}

func (f *frame) note(node parse.Node, result *shape) *shape {
	if result != nil && len(result.keys) > 0 {
		f.record(use{node, result.keys})
	}
	return result
}

func (f *frame) record(u use) {
	const enough = 32
	if len(f.uses[f.at]) < enough {
		f.uses[f.at] = append(f.uses[f.at], u)
	}
}
