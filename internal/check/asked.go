package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/report"
)

// withAsked adds to each quota key what the errors say is lacking. The rehearsal's own figures stop at the limit.
func withAsked(uses []report.QuotaUse, findings []report.Finding) []report.QuotaUse {
	uses = slices.Clone(uses)
	for i, use := range uses {
		hard, err := resource.ParseQuantity(use.Hard)
		if lacking := lackingUnder(use, findings); err == nil && lacking.Sign() > 0 {
			lacking.Add(hard)
			lacking.Format = hard.Format
			if uses[i].Asked = lacking.String(); strings.HasSuffix(uses[i].Asked, "k") {
				uses[i].Asked = fmt.Sprint(lacking.Value()) // 40000 MiB of GPU memory, not 40k
			}
		}
	}
	return uses
}

// lackingUnder counts the room that is left only once, though each finding counts it as its own.
func lackingUnder(use report.QuotaUse, findings []report.Finding) (lacking resource.Quantity) {
	hard, _ := resource.ParseQuantity(use.Hard)
	left, _ := resource.ParseQuantity(use.After)
	left.Neg()
	left.Add(hard)
	for _, finding := range findings {
		for _, short := range finding.Shortfalls {
			if finding.Severity != report.Error || short.Holder != "ResourceQuota "+use.Quota || short.Resource != use.Resource {
				continue
			}
			if lacking.Sign() > 0 {
				lacking.Add(left)
			}
			needed, _ := resource.ParseQuantity(short.Needed)
			free, _ := resource.ParseQuantity(short.Free)
			lacking.Add(needed)
			lacking.Sub(free)
		}
	}
	return lacking
}
