package values

import (
	"fmt"
	"regexp"

	"github.com/berth-sh/berth/internal/report"
)

// Mask keeps the keys and hides their contents, for viewers.
func Mask(tree map[string]any) map[string]any { return mapScalars(tree, hide) }

func hide(any) any { return report.Hidden }

var credentialKey = regexp.MustCompile(`(?i)(passw(or)?d|passphrase|token|(api|access|private|secret)[-_]?key|(^|client|[-_])secret|credentials?)$`)

// IsCredential goes by the name of the last key.
func IsCredential(path Path) bool { return credentialKey.MatchString(path.Key()) }

var plainAmount = regexp.MustCompile(`^(\d{1,5}(\.\d+)?(m|[KMGT]i?)?)?$`)

// MayBeSecret is false only of null, booleans and short amounts. It is for values that no render has followed.
func MayBeSecret(value any) bool {
	_, isSwitch := value.(bool)
	return value != nil && !isSwitch && !plainAmount.MatchString(fmt.Sprint(value))
}

// hideCredential hides what its key calls a credential. A finding about a key that never reached a
// Secret has nothing better to go by.
func hideCredential(path Path, value any) any {
	switch value := value.(type) {
	case nil, bool:
		return value
	case map[string]any:
		table := make(map[string]any, len(value))
		for key, child := range value {
			table[key] = hideCredential(Path{key}, child)
		}
		return table
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = hideCredential(path, item)
		}
		return list
	}
	if IsCredential(path) && value != "" {
		return report.Hidden
	}
	return value
}
