package part

import (
	"errors"
	"runtime/debug"
	_ "unsafe" // For go:linkname.

	"k8s.io/component-base/version"
)

// Kubernetes expects the linker to set this, and otherwise calls itself v0.0.0, which
// breaks charts that compare versions. Setting it here serves a plain `go build` too.
//
//go:linkname gitVersion k8s.io/component-base/version.gitVersion
var gitVersion string

func setVersion() error {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "k8s.io/kubernetes" {
				gitVersion = module.Version
				return version.SetDynamicVersion(module.Version)
			}
		}
	}
	return errors.New("the program does not record its version of Kubernetes")
}
