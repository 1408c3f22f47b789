package reads

import (
	"slices"
	"strings"
	"text/template/parse"
)

type argument struct {
	node  parse.Node
	shape *shape
}

func (a argument) literal() (string, bool) {
	text, ok := a.node.(*parse.StringNode)
	if !ok {
		return "", false
	}
	return text.Text, true
}

func (f *frame) all(arguments []argument) *shape {
	shapes := make([]*shape, len(arguments))
	for i, a := range arguments {
		shapes[i] = a.shape
	}
	return f.union(shapes...)
}

// call models a template function. One that is not listed is taken to use all of its arguments.
func (f *frame) call(name string, arguments []argument) *shape {
	if len(arguments) == 0 {
		return nil
	}
	first, rest, last := arguments[0], arguments[1:], arguments[len(arguments)-1]
	switch strings.TrimPrefix(strings.ToLower(name), "must") {
	case "not", "empty", "len", "kindis", "kindof", "typeis", "typeof", "typeislike", "all", "any":
		return nil
	case "and", "or", "default", "coalesce", "ternary", "required", "deepcopy", "omit", "unset",
		"concat", "compact", "rest", "initial", "reverse", "slice", "values":
		return f.all(arguments)
	case "list", "tuple":
		return f.shaped(shape{items: f.all(arguments)})
	case "append", "push", "prepend":
		return f.union(first.shape, f.shaped(shape{items: f.all(rest)}))
	case "first", "last":
		return f.element(first.shape, true)
	case "keys":
		f.element(f.all(arguments), true)
		return nil
	case "dict":
		return f.dict(arguments)
	case "index", "get", "haskey":
		return f.index(first.shape, rest)
	case "pick":
		for i := range rest {
			f.consume(f.index(first.shape, rest[i:i+1]))
		}
		return nil
	case "pluck":
		return f.shaped(shape{items: f.index(f.all(rest), arguments[:1])})
	case "dig":
		fallback := max(len(arguments)-2, 0)
		return f.union(f.index(last.shape, arguments[:fallback]), arguments[fallback].shape)
	case "set":
		f.markEscaped(f.all(rest))
		return f.change(first, f.dict(rest))
	case "merge", "mergeoverwrite":
		if _, fresh := first.node.(*parse.PipeNode); !fresh && first.shape != nil && len(first.shape.keys) > 0 {
			f.markEscaped(f.all(rest)) // They can now be read under the first's name.
		}
		return f.change(first, f.all(rest))
	case "include":
		f.includeCall(first, f.all(rest))
		return nil
	case "tpl":
		f.tplCall(first, f.all(rest))
		return nil
	case "fail":
		f.record(use{keys: f.condition})
	}
	f.consume(f.all(arguments))
	return nil
}

func (f *frame) dict(arguments []argument) *shape {
	dict := shape{fields: map[string]*shape{}}
	for pair := range slices.Chunk(arguments, 2) {
		if name, ok := pair[0].literal(); ok {
			dict.fields[name] = f.all(pair[1:])
		} else {
			dict.items = f.union(dict.items, f.all(pair[1:]))
		}
	}
	return f.shaped(dict)
}

func (f *frame) index(s *shape, steps []argument) *shape {
	for _, a := range steps {
		if name, ok := a.literal(); ok {
			s = f.note(a.node, f.field(s, name))
		} else {
			s = f.element(s, false)
		}
	}
	return s
}

// change models a function that adds to its first argument in place.
func (f *frame) change(target argument, added *shape) *shape {
	switch node := target.node.(type) {
	case *parse.DotNode:
		f.dot = f.union(f.dot, added)
	case *parse.VariableNode:
		if len(node.Ident) == 1 {
			f.widen(node.Ident[0], added)
		} else {
			f.markEscaped(added)
		}
	case *parse.FieldNode, *parse.ChainNode:
		f.markEscaped(added)
	}
	return f.union(target.shape, added)
}

func (f *frame) includeCall(name argument, dot *shape) {
	if text, ok := name.literal(); ok {
		f.include(text, dot)
		return
	}
	f.markEscaped(dot)
	// A name made from .Template.BasePath is a file, and every file is walked anyway.
	f.computedNames = f.computedNames || !strings.Contains(name.node.String(), "BasePath")
}

func (f *frame) tplCall(text argument, dot *shape) {
	f.expands = true
	f.consume(text.shape)
	f.markEscaped(dot)
	if literal, ok := text.literal(); ok {
		for _, tree := range parseTemplate("", literal) {
			f.run(tree, dot)
		}
	}
}
