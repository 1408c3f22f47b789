// Package lifecycle holds the tests that take instances through a server and a real control plane.
package lifecycle
