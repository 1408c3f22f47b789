package snapshot_test

import (
	"bytes"
	"encoding/base64"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/snapshot"
)

func TestWriteWithholdsAllThatIsNotAllowed(t *testing.T) {
	source := string(must(os.ReadFile("testdata/canaries.yaml"))(t))
	state := must(snapshot.Parse("team", strings.NewReader(source)))(t)
	write := func(whole bool) string {
		var file bytes.Buffer
		if err := state.Write(&file, whole); err != nil {
			t.Fatal(err)
		}
		return file.String()
	}
	withheld, whole := write(false), write(true)
	canaries := regexp.MustCompile(`canary-[a-z]+|8675309`).FindAllString(source, -1)
	for _, canary := range append(canaries, base64.StdEncoding.EncodeToString([]byte("canary-bytes"))) {
		if strings.Contains(withheld, canary) {
			t.Errorf("the file holds %s", canary)
		}
		// This also shows that withholding left the snapshot itself as it was.
		if !strings.Contains(whole, canary) {
			t.Errorf("the whole file lacks %s", canary)
		}
	}
	for _, needed := range regexp.MustCompile(`kept-[a-z]+`).FindAllString(source, -1) {
		if !strings.Contains(withheld, needed) {
			t.Errorf("the file lacks %s", needed)
		}
	}
	read := must(snapshot.Parse("team", strings.NewReader(withheld)))(t)
	if !snapshot.Withheld(read.Get(snapshot.ConfigMap, "team", "settings")) || snapshot.Withheld(read.Get(quotaKind, "team", "compute")) {
		t.Error("an object is marked if, and only if, a part of it is withheld")
	}
}
