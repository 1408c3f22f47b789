package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/wording"
)

// checkSlips refuses amounts that Kubernetes accepts and that cannot be meant. One that is stored already only warns, so
// that it stands in the way of no other change.
func (p Policy) checkSlips(stored Policy) error {
	known := stored.slips()
	for _, slip := range p.slips() {
		if !slices.Contains(known, slip) {
			return fault.Invalid.Fieldf(slip.Field, "%s", slip.Message)
		}
	}
	return nil
}

func (p Policy) slips() (found []BindingWarning) {
	lists := map[string]Amounts{"quota": p.Quota}
	for name, amounts := range p.Limits.Lists() {
		lists["limits."+name] = *amounts
	}
	for _, list := range slices.Sorted(maps.Keys(lists)) {
		for _, key := range slices.Sorted(maps.Keys(lists[list])) {
			text := strings.TrimSpace(lists[list][key])
			if why := slipIn(list, key, text); why != "" {
				found = append(found, BindingWarning{Field: list + "." + key, Message: fmt.Sprintf("%s: %.40s %s", amountInWords(list+"."+key), text, why)})
			}
		}
	}
	return found
}

var boundsInWords = map[string]string{
	"default": "default limit", "min": "minimum", "max": "maximum", "defaultLimit": "default limit", "defaultRequest": "default request", "maxRatio": "highest ratio of limit to request",
}

// amountInWords names a field of a policy, such as quota.requests.cpu or limits.pod.max.cpu.
func amountInWords(field string) string {
	if key, isQuota := strings.CutPrefix(field, "quota."); isQuota {
		return "the quota for " + key
	}
	parts := strings.SplitN(field, ".", 4)
	if len(parts) < 3 {
		return "the limits"
	}
	bound := fmt.Sprintf("a %s's %s", parts[1], cmp.Or(boundsInWords[parts[2]], "limits"))
	return strings.Join(append([]string{bound}, parts[3:]...), " for ")
}

var suffixOf = regexp.MustCompile(`[a-zA-Z]*$`)

// slipIn says what is wrong with an amount, or returns "". What does not parse is reported elsewhere.
func slipIn(list, key, text string) string {
	amount, err := resource.ParseQuantity(text)
	unit := suffixOf.FindString(text)
	number, sized := strings.TrimSuffix(text, unit), strings.ContainsAny(unit, "KMGTPE")
	name, onLimits := strings.CutPrefix(key, "limits.")
	switch counts := wording.UnitOf(key); {
	case err != nil:
		return ""
	case amount.Sign() < 0:
		return "is negative: an amount must be greater than or equal to 0"
	case onLimits && grant.IsAccelerator(name) && !grant.IsShare(name):
		return "would never be counted: Kubernetes counts an accelerator only as requests." + name
	case amount.IsZero():
		return ""
	case strings.HasSuffix(list, ".maxRatio"):
		return when(sized, "has a unit, but a ratio is a plain number such as 4")
	case counts == wording.UnitBytes:
		return bytesSlip(amount, number)
	case counts == wording.UnitMebibytes:
		return mebibytesSlip(amount, unit)
	case counts == wording.UnitCores && sized:
		return fmt.Sprintf("has a unit of bytes: did you mean %s CPUs, or %[1]sm?", number)
	case counts == wording.UnitCores:
		// A team can have a thousand CPUs, and a pod some hundreds. No container needs a hundred by default.
		tooMany := list != "quota" && (amount.CmpInt64(500) >= 0 || amount.CmpInt64(100) >= 0 && !strings.HasSuffix(list, ".max"))
		return when(tooMany && unit == "", fmt.Sprintf("means %s whole CPUs: did you mean %[1]sm?", number))
	case grant.IsShare(key), strings.Contains(key, "/") && !isCount(key):
		return "" // Vendors measure these in units of their own.
	}
	return when(sized || amount.MilliValue()%1000 != 0, "is not a count: write a whole number with no unit")
}

func isCount(key string) bool {
	return strings.HasPrefix(key, "count/") || strings.Contains(key, ".k8s.io/") || grant.IsCard(strings.TrimPrefix(key, "requests."))
}

func bytesSlip(amount resource.Quantity, number string) string {
	if amount.CmpInt64(1e6) >= 0 {
		return ""
	}
	return fmt.Sprintf("means %g bytes: did you mean %sGi, or %[2]sMi?", amount.AsApproximateFloat64(), number)
}

func mebibytesSlip(amount resource.Quantity, unit string) string {
	const plain = "but GPU memory is a plain number of MiB"
	switch {
	case strings.HasSuffix(unit, "i") || unit == "" && amount.CmpInt64(1<<30) >= 0:
		return fmt.Sprintf("is in bytes, %s: did you mean %d?", plain, amount.Value()>>20)
	case strings.ContainsAny(unit, "MGTPE"):
		return fmt.Sprintf("is in bytes, %s: did you mean %d?", plain, amount.ScaledValue(resource.Mega))
	case amount.CmpInt64(256) < 0:
		return fmt.Sprintf("is too little for any model, as GPU memory is in MiB: did you mean %d?", amount.MilliValue()*1024/1000)
	}
	return ""
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
