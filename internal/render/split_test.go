package render

import (
	"slices"
	"strconv"
	"testing"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

func TestSplitAgreesWithHelm(t *testing.T) {
	var extend func(stream string, more int)
	extend = func(stream string, more int) {
		var want []string
		for helms := releaseutil.SplitManifests(stream); len(want) < len(helms); {
			want = append(want, helms["manifest-"+strconv.Itoa(len(want))])
		}
		if got := split(stream); !slices.Equal(got, want) {
			t.Fatalf("split(%q) = %q, and Helm gives %q", stream, got, want)
		}
		for _, piece := range []string{"---", "-", "\n", "\r\n", " \t", "a: 1"} {
			if more > 0 {
				extend(stream+piece, more-1)
			}
		}
	}
	extend("", 6)
}
