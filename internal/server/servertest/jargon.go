package servertest

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/berth-sh/berth/internal/server"
)

// jargonFile has what no sentence for people may hold. The browser tests read it too.
//
//go:embed jargon.json
var jargonFile []byte

var (
	// sentenceKeys are the fields of answers that the console shows as sentences.
	sentenceKeys = []string{"detail", "message", "help", "notes", "what", "why", "problem", "cause", "warning", "progress", "reason", "summary", "unchecked"}
	// quotedKeys hold what others wrote: the cluster's events, and users' values.
	quotedKeys = []string{"events", "value", "values", "before", "after", "fix"}
	// sharedNames are fields of the API that Kubernetes or Helm have too.
	sharedNames = []string{"apiVersion", "appVersion", "storageClass", "externalIPs", "nodeName", "accessModes", "defaultRequest"}
)

var jargonPatterns = sync.OnceValue(func() map[string]*regexp.Regexp {
	var patterns map[string]*regexp.Regexp
	document, err := server.OpenAPI()
	if err == nil {
		err = json.Unmarshal(jargonFile, &patterns)
	}
	if err != nil {
		panic(err)
	}
	var fields []string
	for _, match := range regexp.MustCompile(`"([a-z]+[A-Z]\w*)": \{|"name": "([a-z]+[A-Z]\w*)"`).FindAllStringSubmatch(string(document), -1) {
		if name := match[1] + match[2]; !slices.Contains(sharedNames, name) {
			fields = append(fields, name)
		}
	}
	patterns["the name of a field of the API"] = regexp.MustCompile(`(^|[^\w."])(` + strings.Join(fields, "|") + `)\b`)
	return patterns
})

// Jargon lists the sentences in an answer that only a programmer could read. Client fails a test that gets one.
func Jargon(path string, answer []byte) (complaints []string) {
	var document any
	// The pages on findings' codes are the manual, which has the commands.
	if strings.HasPrefix(path, "/codes") || path == "/openapi.json" || json.Unmarshal(answer, &document) != nil {
		return nil
	}
	eachSentence("", document, func(sentence string) {
		for kind, pattern := range jargonPatterns() {
			if found := pattern.FindString(sentence); found != "" {
				complaints = append(complaints, fmt.Sprintf("%q is %s, in: %s", found, kind, sentence))
			}
		}
	})
	return complaints
}

func eachSentence(key string, node any, visit func(string)) {
	switch node := node.(type) {
	case string:
		if slices.Contains(sentenceKeys, key) && !strings.HasPrefix(node, "log: ") {
			visit(node)
		}
	case []any:
		for _, item := range node {
			eachSentence(key, item, visit)
		}
	case map[string]any:
		// This finding is about the flags of the user's own program.
		if node["code"] == "values/parallelism-mismatch" {
			return
		}
		if fix, ok := node["fix"].(map[string]any); ok {
			eachSentence("message", fix["description"], visit)
		}
		for key, child := range node {
			// An instance's notes, which are one text, are its chart's.
			if _, isText := child.(string); !slices.Contains(quotedKeys, key) && (key != "notes" || !isText) {
				eachSentence(key, child, visit)
			}
		}
	}
}
