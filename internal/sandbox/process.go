package sandbox

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
)

// PartVariable names, in a child's environment, the part that it is to be. A part ends when its
// standard input closes, which the system sees to even when the parent is killed.
const PartVariable = "BERTH_SANDBOX_PART"

type process struct {
	name    string
	command *exec.Cmd
	input   io.Closer
	killed  atomic.Bool
	ended   chan struct{}
}

// isSupervised is true of the parts that are programs of their own.
func isSupervised(name string) bool { return isOperator(name) || name == prometheusPart }

func (s *Sandbox) spawn(parts ...part) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, part := range parts {
		p, err := s.startProcess(part)
		if err != nil {
			return fmt.Errorf("start %s: %w", part.name, err)
		}
		s.processes = append(s.processes, p)
	}
	return nil
}

func (s *Sandbox) startProcess(part part) (*process, error) {
	log, err := os.Create(s.path("logs", part.name+".log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // The child has its own descriptor.

	command := exec.Command(s.Program, part.args...)
	role := part.name
	if isSupervised(role) {
		role = Supervisor
	}
	// Collecting half as often saves much CPU for some hundred megabytes.
	command.Env = append(os.Environ(), PartVariable+"="+role, "GOGC=200")
	command.Stdout, command.Stderr = log, log
	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{name: part.name, command: command, input: input, ended: make(chan struct{})}
	go p.watch(log.Name(), s.failed)
	return p, nil
}

func (p *process) watch(log string, failed chan<- error) {
	defer close(p.ended)
	_ = p.command.Wait() // ProcessState tells how it ended.
	if p.killed.Load() {
		return
	}
	select {
	case failed <- fmt.Errorf("%s ended (%s), see %s", p.name, p.command.ProcessState, log):
	default:
	}
}

// kill needs no grace period: etcd and the registry write each change before they answer.
func (p *process) kill() {
	p.killed.Store(true)
	// Either may fail, if the process has ended already.
	if isSupervised(p.name) || p.name == RealNode {
		_ = p.input.Close() // It must live to clear up after its child.
	} else {
		_ = p.command.Process.Kill()
	}
	<-p.ended
}
