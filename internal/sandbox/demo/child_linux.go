package demo

import "syscall"

// childAttributes end the server even when the demo is killed.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
