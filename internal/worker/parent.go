package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// Process is a running worker, as its parent sees it. The caller must Close it.
type Process struct {
	Conn
	cmd    *exec.Cmd
	limits Limits
	kill   context.CancelCauseFunc
	// wait reaps the process, and gives io.EOF or its Death.
	wait func() error
}

// Start runs this program again as the worker of that name; see Serve. The worker inherits no
// environment but env ("KEY=value"), and is killed outright when ctx ends.
func Start(ctx context.Context, name string, limits Limits, env ...string) (*Process, error) {
	if os.Getenv(nameVariable) != "" {
		// Without this, a program that forgot Serve would start itself for ever.
		return nil, fmt.Errorf("this program does not serve the worker %q", os.Getenv(nameVariable))
	}
	program, err := executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program: %w", err)
	}
	ctx, kill := context.WithCancelCause(ctx)
	p := &Process{cmd: exec.CommandContext(ctx, program), limits: limits.withDefaults(), kill: kill}
	p.cmd.Args = []string{os.Args[0]}
	p.cmd.Env = append([]string{
		nameVariable + "=" + name,
		fmt.Sprintf("%s=%d %d", limitsVariable, p.limits.Memory, p.limits.Stack),
	}, env...)
	if err := p.start(ctx); err != nil {
		kill(nil)
		return nil, fmt.Errorf("starting the %s worker: %w", name, err)
	}
	return p, nil
}

// executable is the running program, even where an upgrade has since replaced its file.
func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func (p *Process) start(ctx context.Context) error {
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	said := &lastWords{}
	p.cmd.Stderr = said
	if err := p.cmd.Start(); err != nil {
		return err
	}
	if p.limits.Time > 0 {
		timer := time.AfterFunc(p.limits.Time, func() { p.Expire(p.limits.Time) })
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	in := bufio.NewReader(stdout)
	p.out = stdin
	p.next = func() ([]byte, error) { return p.receive(in) }
	p.explain = func(error) error { return p.wait() }
	p.wait = sync.OnceValue(func() error { return p.reap(ctx, said) })
	return nil
}

func (p *Process) receive(in io.Reader) ([]byte, error) {
	data, err := readFrame(in, p.limits.Message)
	if errors.Is(err, errTooLarge) {
		p.kill(&Death{Cause: TooMuchOutput, Detail: fmt.Sprintf("the worker sent more than %d MiB at once", p.limits.Message>>20)})
	}
	if err != nil {
		return nil, p.wait()
	}
	return data, nil
}

func (p *Process) reap(ctx context.Context, said *lastWords) error {
	defer p.kill(nil)
	exit := p.cmd.Wait()
	cause := context.Cause(ctx)
	if death, ok := errors.AsType[*Death](cause); ok {
		return death
	}
	switch {
	case exit == nil:
		return io.EOF
	case cause != nil:
		return &Death{Cause: Canceled, Detail: "the worker was stopped: " + cause.Error(), err: cause}
	}
	return diagnose(p.cmd.ProcessState.ExitCode(), exit, said.String(), p.limits)
}

// Expire kills the worker for passing a limit on time that the caller keeps, such as one for each request.
func (p *Process) Expire(limit time.Duration) {
	p.kill(&Death{Cause: OutOfTime, Detail: fmt.Sprintf("the worker did not finish within %s", limit)})
}

// Pid is the worker's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Close kills the worker if it still runs, and returns once it has gone. It may be called at any time, and again.
func (p *Process) Close() {
	p.kill(nil)
	_ = p.wait() // Whoever cares why it ended has heard that from Receive.
}
