package values

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"
)

// AsFlag writes one value as a Helm flag, such as "--set replicas=2". It is quoted for a POSIX shell.
func AsFlag(path Path, value any) string {
	flag, text := flagFor(value)
	return flag + " " + shellQuote(path.String()+"="+text)
}

// AsLiteralFlag is the flag that wins over --set-file. Helm takes its text as it stands.
func AsLiteralFlag(path Path, text string) string {
	return "--set-literal " + shellQuote(path.String()+"="+text)
}

var valueEscaper = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `{`, `\{`)

func flagFor(value any) (flag, text string) {
	if literal, ok := value.(string); ok {
		text = valueEscaper.Replace(literal)
		if read, err := strvals.Parse("key=" + text); err == nil && reflect.DeepEqual(read["key"], value) {
			return "--set", text
		}
		return "--set-string", text
	}
	encoded, _ := json.Marshal(value) // Values hold only what JSON can say.
	text = string(encoded)
	if _, err := strconv.ParseInt(text, 10, 64); err == nil || text == "true" || text == "false" || text == "null" {
		return "--set", text
	}
	return "--set-json", text
}

var shellSafe = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

func shellQuote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
