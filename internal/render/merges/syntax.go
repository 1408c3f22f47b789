package merges

import (
	"bytes"
	"slices"
	"strings"
	"text/template/parse"
)

func children(node parse.Node) []parse.Node {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			return n.Nodes
		}
	case *parse.ActionNode:
		return []parse.Node{n.Pipe}
	case *parse.TemplateNode:
		return []parse.Node{n.Pipe}
	case *parse.IfNode:
		return []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.WithNode:
		return []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.RangeNode:
		return []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.ChainNode:
		return []parse.Node{n.Node}
	case *parse.PipeNode:
		var arguments []parse.Node
		for i := 0; n != nil && i < len(n.Cmds); i++ {
			arguments = append(arguments, n.Cmds[i].Args...)
		}
		return arguments
	}
	return nil
}

// isRead reports whether the variable is used anywhere below the node.
func isRead(node parse.Node, name string) bool {
	if variable, ok := node.(*parse.VariableNode); ok {
		return variable.Ident[0] == name
	}
	return slices.ContainsFunc(children(node), func(child parse.Node) bool { return isRead(child, name) })
}

// shows reports whether the variable is printed below the node: whole, or if byField, also in part.
// A map that set fills and that is read key by key is a counter or a record of what was seen.
func shows(node parse.Node, name string, byField bool) bool {
	if action, ok := node.(*parse.ActionNode); ok {
		return len(action.Pipe.Decl) == 0 && isRead(action, name) && (byField || strings.Contains(action.String(), "toYaml") || strings.Contains(action.String(), "toJson"))
	}
	return slices.ContainsFunc(children(node), func(child parse.Node) bool { return shows(child, name, byField) })
}

// prints reports whether the node writes anything itself. One that does not is there to prepare
// values, so the changes that it leaves behind are meant. It may call a helper to do so.
func prints(node parse.Node) bool {
	switch n := node.(type) {
	case *parse.TextNode:
		return len(bytes.TrimSpace(n.Text)) > 0
	case *parse.ActionNode:
		first, _ := n.Pipe.Cmds[0].Args[0].(*parse.IdentifierNode)
		bareCall := len(n.Pipe.Cmds) == 1 && first != nil && (first.Ident == "include" || first.Ident == "fail")
		return len(n.Pipe.Decl) == 0 && !bareCall
	case *parse.PipeNode:
		return false
	}
	return slices.ContainsFunc(children(node), prints)
}
