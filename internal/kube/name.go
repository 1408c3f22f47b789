package kube

import (
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-sh/berth/internal/fault"
)

// CheckName refuses a name that could not stand in a namespace, a label and a URL as it is.
func CheckName(field, name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fault.Invalid.Fieldf(field, "%.80q is not a valid name: use up to 63 lower-case letters, digits and dashes, with no dash at either end", name)
	}
	return nil
}
