package conceal

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// A password that no Secret holds is known by its name: that of its key, its variable, its header or its flag.

// shortName holds the names that variables, headers and flags have besides those of values.IsCredential.
var shortName = regexp.MustCompile(`(?i)((^|[-_.]|require)(pass|pwd|pw)|masterauth|authorization|(encryption|licen[cs]e|master|signing)[-_]?key|secret_key_base)$`)

func namesPassword(name string) bool {
	return values.IsCredential(values.Path{name}) || shortName.MatchString(name)
}

// The patterns end where a password would begin: after --password=, "token": or --password.
var (
	assignment = regexp.MustCompile(`([\w.-]+)["']?(?:[ \t]*=[ \t]*|:[ \t]+)(?:(?:Bearer|Basic) )?|"([\w.-]+)":`)
	flag       = regexp.MustCompile(`\B--?([\w.-]+)[ \t]+`)
	argument   = regexp.MustCompile(`^("[^"\n]+"|'[^'\n]+'|[^\s"'&;]+)`)
	// wholeArgument is an entry of a command line, whose value may hold any character.
	wholeArgument = regexp.MustCompile(`^(--?[\w.-]+)=(.+)$`)
)

var (
	// logins match the text before a password, the password, and the text after it: in a URL, and in MySQL's user:password@tcp(host).
	logins = []*regexp.Regexp{regexp.MustCompile(`(://[^\s/:@]*:)([^\s/]+)(@)`), regexp.MustCompile(`(\w:)([^\s/]\S*?)(@(?:tcp|unix)\()`)}
	// mayNamePassword spares most texts the slower patterns.
	mayNamePassword = regexp.MustCompile(`(?i)pass|pw|token|key|secret|credential|auth`)
	// noPassword is a switch, a reference to a variable, or what is hidden already.
	noPassword = regexp.MustCompile(`^(?i:|true|false|yes|no|null|\$\(\w+\)|\$\{\w+\}|(?-i:\$[A-Z_]+)|[|>]-?|\(hidden\).*)$`)
)

// passwords takes the passwords out of values and objects, and tells found of each.
type passwords struct{ found func(password string) }

// Masked returns a copy of values, or of an object, without the passwords that their names give away: under a key
// such as adminPassword, in a variable such as DB_PASSWORD, after a flag such as --token, or in a URL.
func Masked(content map[string]any) map[string]any {
	return passwords{func(string) {}}.mask("", content).(map[string]any)
}

// MayHoldPassword reports whether a field of an object is within a container's environment or command line.
func MayHoldPassword(field tree.Path) bool {
	return slices.ContainsFunc(field, func(step any) bool { key, _ := step.(string); return handsToProcess(key) })
}

func handsToProcess(key string) bool {
	return key == "env" || key == "args" || key == "command" || key == "httpHeaders"
}

// mask is given the name under which the node stands.
func (p passwords) mask(name string, node any) any {
	switch node := node.(type) {
	case nil, bool:
		return node
	case map[string]any:
		masked := maps.Clone(node)
		for key, child := range node {
			if variable, named := node["name"].(string); named && key == "value" {
				masked[key] = p.mask(variable, child)
			} else {
				masked[key] = p.mask(key, child)
			}
		}
		return masked
	case []any:
		masked := slices.Clone(node)
		for i, item := range node {
			masked[i] = p.mask(nameOfItem(name, node, i), item)
		}
		return masked
	}
	text := tree.Text(node)
	if mayNamePassword.MatchString(name) && namesPassword(name) && !noPassword.MatchString(text) {
		p.found(text)
		return report.Hidden
	}
	if masked := p.maskText(text); masked != text {
		return masked
	}
	return node
}

// nameOfItem is the flag before an argument, or else the name of the list.
func nameOfItem(list string, items []any, i int) string {
	if i > 0 && !strings.HasPrefix(tree.Text(items[i]), "--") {
		if before := tree.Text(items[i-1]); strings.HasPrefix(before, "-") && !strings.ContainsAny(before, "= ") {
			return before
		}
	}
	return list
}

func (p passwords) maskText(text string) string {
	if strings.Contains(text, "@") {
		text = p.maskLogins(text)
	}
	if !mayNamePassword.MatchString(text) {
		return text
	}
	text, entry := p.maskAfter(flag, p.maskAfter(assignment, text)), wholeArgument.FindStringSubmatch(text)
	if entry != nil && namesPassword(entry[1]) {
		return entry[1] + "=" + p.hide(entry[2])
	}
	return text
}

func (p passwords) maskLogins(text string) string {
	for _, pattern := range logins {
		text = pattern.ReplaceAllStringFunc(text, func(login string) string {
			parts := pattern.FindStringSubmatch(login)
			return parts[1] + p.hide(parts[2]) + parts[3]
		})
	}
	return text
}

// maskAfter hides the argument that follows each match of a pattern, if the match names a password.
func (p passwords) maskAfter(pattern *regexp.Regexp, text string) string {
	var masked strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		if at[0] < done {
			continue
		}
		parts := pattern.FindStringSubmatch(text[at[0]:at[1]])
		if !namesPassword(strings.Join(parts[1:], "")) {
			continue
		}
		given := argument.FindString(text[at[1]:])
		if password := strings.Trim(given, `"'`); password != "" && !strings.HasPrefix(given, "--") {
			masked.WriteString(text[done:at[1]] + strings.Replace(given, password, p.hide(password), 1))
			done = at[1] + len(given)
		}
	}
	return masked.String() + text[done:]
}

func (p passwords) hide(password string) string {
	if noPassword.MatchString(password) {
		return password
	}
	p.found(password)
	return report.Hidden
}
