// Package tree walks decoded JSON, which is what both values and rendered objects are.
package tree

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/values"
)

// Path leads into values or into an object.
type Path = values.Path

var fieldStep = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

// ParseField reads a path as Kubernetes writes it: spec.containers[0].resources.limits[nvidia.com/gpu].
func ParseField(field string) Path {
	var path Path
	for _, step := range fieldStep.FindAllString(field, -1) {
		key := strings.Trim(step, "[]")
		if index, err := strconv.Atoi(key); err == nil && key != step && index >= 0 {
			path = append(path, index)
		} else {
			path = append(path, key)
		}
	}
	return path
}
