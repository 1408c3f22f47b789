package fix

import (
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/check/tree"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
	// epsilon absorbs the error of holding millicores in a float.
	epsilon = 1e-6
)

func parseAmount(node any) (float64, bool) {
	quantity, err := resource.ParseQuantity(tree.Text(node))
	return quantity.AsApproximateFloat64(), err == nil
}

func inBytes(name string) bool {
	return name == "memory" || strings.HasSuffix(name, "storage") || strings.HasPrefix(name, "hugepages-")
}

// isDevice is true of whole GPUs and the like, and false of their memory and cores.
func isDevice(name string) bool {
	return strings.Contains(name, "/") && !strings.Contains(name, "mem") && !strings.Contains(name, "cores")
}

// grain is the step in which people write amounts of that size.
func grain(name string, amount float64) float64 {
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
	step := grain(name, amount)
	return math.Floor(amount/step+epsilon) * step
}

func roundUp(name string, amount float64) float64 {
	step := grain(name, amount)
	return math.Ceil(amount/step-epsilon) * step
}

// least is the amount below which a container or a claim is of no use.
func least(name string) float64 {
	switch {
	case name == "cpu":
		return 0.01
	case inBytes(name):
		return 16 * mebibyte
	}
	return 1
}

// written is an amount in the form of old, the value that it replaces: a schema that took a number
// may take nothing else.
func written(name string, amount float64, old any) any {
	_, wasText := old.(string)
	wasNumber := tree.IsScalar(old) && !wasText
	switch {
	case inBytes(name):
		return resource.NewQuantity(int64(math.Round(amount)), resource.BinarySI).String()
	case wasNumber || old == nil && name != "cpu":
		return math.Round(amount*1000) / 1000
	case name == "cpu":
		return resource.NewMilliQuantity(int64(math.Round(amount*1000)), resource.DecimalSI).String()
	}
	return strconv.FormatFloat(amount, 'f', -1, 64)
}
