// Package spawn starts this program again. It imports only os, so that Go initialises it long before
// Kubernetes' packages, and a worker can start while its parent is still starting.
package spawn

import (
	"os"
	"runtime"
	"sync"
)

// NameVariable tells a process which worker it is.
const NameVariable = "BERTH_WORKER"

// Child is a started process, and the parent's ends of its standard streams.
type Child struct {
	*os.Process
	Stdin, Stdout, Stderr *os.File
}

var ahead sync.Map

// Ahead starts a worker that the next Start of that name takes. If none does, it ends with this process.
func Ahead(name string) {
	// If it cannot be started, Start tries again and reports why.
	if child, err := Start(name); err == nil {
		ahead.Store(name, child)
	}
}

// Start starts the worker of that name, with an empty environment.
func Start(name string) (*Child, error) {
	if child, waiting := ahead.LoadAndDelete(name); waiting {
		return child.(*Child), nil
	}
	program, err := executable()
	if err != nil {
		return nil, err
	}
	var reading, writing [3]*os.File
	for i := 0; i < len(reading) && err == nil; i++ {
		reading[i], writing[i], err = os.Pipe()
	}
	child, theirs := &Child{Stdin: writing[0], Stdout: reading[1], Stderr: reading[2]}, []*os.File{reading[0], writing[1], writing[2]}
	defer closeAll(theirs...)
	if err == nil {
		child.Process, err = os.StartProcess(program, os.Args[:1], &os.ProcAttr{Env: environment(name), Files: theirs})
	}
	if err != nil {
		child.CloseStreams()
		return nil, err
	}
	return child, nil
}

// executable is the running program, even where an upgrade has since replaced its file.
func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func environment(name string) []string {
	env := []string{NameVariable + "=" + name}
	if runtime.GOOS == "windows" {
		env = append(env, "SYSTEMROOT="+os.Getenv("SYSTEMROOT")) // Its sockets do not work without.
	}
	return env
}

// CloseStreams may be called again.
func (c *Child) CloseStreams() { closeAll(c.Stdin, c.Stdout, c.Stderr) }

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // A pipe has nothing to flush.
	}
}
