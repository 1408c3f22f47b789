package fix

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/wording"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
	// epsilon absorbs the error of holding millicores in a float.
	epsilon = 1e-6
)

// startingAmounts are what a container is given that must state an amount and has none.
var startingAmounts = map[string]float64{"cpu": 0.25, "memory": 256 * mebibyte}

func parseAmount(node any) (float64, bool) {
	quantity, err := resource.ParseQuantity(tree.Text(node))
	return quantity.AsApproximateFloat64(), err == nil
}

func inBytes(name string) bool { return wording.InBytes(corev1.ResourceName(name)) }

// isDevice is true of whole GPUs and the like, and false of their memory and cores.
func isDevice(name string) bool {
	return strings.Contains(name, "/") && !strings.Contains(name, "mem") && !strings.Contains(name, "cores")
}

// roundingStep is the step in which people write amounts of that size.
func roundingStep(name string, amount float64) float64 {
	switch {
	case name == "cpu" && amount >= 1:
		return 0.1
	case name == "cpu":
		return 0.01
	case !inBytes(name):
		return 1
	case name == "storage" && amount >= gibibyte:
		return gibibyte
	case amount >= gibibyte:
		return 128 * mebibyte
	case amount >= 128*mebibyte:
		return 8 * mebibyte
	}
	return mebibyte
}

func roundDown(name string, amount float64) float64 {
	step := roundingStep(name, amount)
	return math.Floor(amount/step+epsilon) * step
}

func roundUp(name string, amount float64) float64 {
	step := roundingStep(name, amount)
	return math.Ceil(amount/step-epsilon) * step
}

// smallestUseful is the amount below which a container or a claim is of no use.
func smallestUseful(name string) float64 {
	switch {
	case name == "cpu":
		return 0.01
	case inBytes(name):
		return 16 * mebibyte
	case name == string(gpu.Memory):
		return 512 // MiB. With less, the GPU is as good as removed.
	}
	return 1
}

// formatLike writes an amount in the form of old, the value that it replaces: a schema that took a number
// may take nothing else.
func formatLike(name string, amount float64, old any) any {
	_, wasText := old.(string)
	wasNumber := tree.IsScalar(old) && !wasText
	switch {
	case inBytes(name):
		return wording.Quantity(corev1.ResourceName(name), *resource.NewQuantity(int64(math.Round(amount)), resource.BinarySI))
	case wasNumber || old == nil && name != "cpu":
		return math.Round(amount*1000) / 1000
	case name == "cpu":
		return wording.Quantity(corev1.ResourceCPU, *resource.NewMilliQuantity(int64(math.Round(amount*1000)), resource.DecimalSI))
	}
	return strconv.FormatFloat(amount, 'f', -1, 64)
}

var wholeAmount = regexp.MustCompile(`^\d+([A-Za-z]*)$`)

// inWholeUnits writes each amount as a whole number of the unit that it had, for a schema that takes nothing finer.
func (s *search) inWholeUnits(remedies []remedy) []remedy {
	remedies = slices.Clone(remedies)
	for i := range remedies {
		remedies[i].changes = slices.Clone(remedies[i].changes)
		for j, change := range remedies[i].changes {
			old, _ := change.Path.Get(s.Tracer.Values)
			amount, valid := parseAmount(change.Value)
			parts := wholeAmount.FindStringSubmatch(tree.Text(old))
			if parts == nil || !valid {
				continue
			}
			before, _ := parseAmount(old)
			unit, _ := parseAmount("1" + parts[1])
			count := max(wholeAwayFrom(amount/unit, before/unit), 1)
			if _, wasText := old.(string); wasText {
				remedies[i].changes[j].Value = tree.Text(count) + parts[1]
			} else {
				remedies[i].changes[j].Value = count
			}
		}
	}
	return remedies
}

// wholeAwayFrom rounds an amount in the direction in which it has moved, so that it stays within the bound that moved it.
func wholeAwayFrom(amount, before float64) float64 {
	if amount > before {
		return math.Ceil(amount - epsilon)
	}
	return math.Floor(amount + epsilon)
}
