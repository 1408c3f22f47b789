// Package headstart shortens the program's start, most of which is the initialisation of other packages.
// Go initialises the first package, by import path, whose imports are done, so this one must import almost nothing.
package headstart

import (
	"os"

	"github.com/berth-sh/berth/internal/worker/spawn"
)

// Ballast puts off garbage collection until the start is over. It is never touched, so it takes no memory.
// Package runtime/debug could do that too, but is initialised too late.
var Ballast = make([]byte, 24<<20)

func init() {
	if len(os.Args) > 1 && (os.Args[1] == "check" || os.Args[1] == "values") {
		spawn.Ahead("render")
	}
}
