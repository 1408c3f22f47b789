package volume

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/values"
)

// SecretData is a Secret's data as text, whether it is stated as data or as stringData. It is nil for any other kind.
func SecretData(secret *unstructured.Unstructured) map[string]string {
	if secret == nil || !Is(secret, Secret) {
		return nil
	}
	data := map[string]string{}
	encoded, _ := secret.Object["data"].(map[string]any)
	for key := range encoded {
		decoded, _ := base64.StdEncoding.DecodeString(text(encoded, key))
		data[key] = string(decoded)
	}
	plain, _ := secret.Object["stringData"].(map[string]any)
	for key := range plain {
		data[key] = text(plain, key)
	}
	return data
}

var (
	oneWord    = regexp.MustCompile(`^\S{6,512}$`)
	bcryptHash = regexp.MustCompile(`\$2[aby]\$`)
	// randomText is what randAlphaNum, randBytes and uuidv4 give. It needs both cases, which names in Kubernetes never have.
	randomText = regexp.MustCompile(`^[A-Za-z0-9+/]*([a-z][0-9+/]*[A-Z]|[A-Z][0-9+/]*[a-z])[A-Za-z0-9+/]*=*$|^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

// LooksRandom reports whether text looks like what a chart's random functions give.
func LooksRandom(text string) bool { return len(text) >= 10 && randomText.MatchString(text) }

// Given is the texts among a release's values that are long enough to be, or to be part of, a password.
type Given []string

// GivenIn gathers them from trees of values.
func GivenIn(trees ...map[string]any) (given Given) {
	for _, tree := range trees {
		for _, value := range values.Leaves(tree) {
			if text := fmt.Sprint(value); len(text) >= 6 {
				given = append(given, text, base64.StdEncoding.EncodeToString([]byte(text)))
			}
		}
	}
	return given
}

// Generated lists the keys of a Secret's data that hold a password which none of the values explains.
// A stored release does not record what was random in it, so this goes by the key's name and the look of the text.
func (g Given) Generated(data map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(data)), func(key string) bool {
		password := data[key]
		likely := values.IsCredential(values.Path{key}) || LooksRandom(password)
		return !likely || !oneWord.MatchString(password) || bcryptHash.MatchString(password) || g.explain(password)
	})
}

func (g Given) explain(password string) bool {
	encoded := base64.StdEncoding.EncodeToString([]byte(password))
	return slices.ContainsFunc(g, func(text string) bool { return text == encoded || strings.Contains(password, text) })
}
