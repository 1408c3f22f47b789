package part

import (
	"context"
	"os"
	"os/exec"

	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/ray"
)

// supervise runs an operator against the sandbox in dir, and kills it when the sandbox ends.
func supervise(dir, name, program string, args []string) error {
	info, err := sandbox.Open(dir)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		awaitParentsEnd()
		cancel()
	}()
	command := exec.CommandContext(ctx, program, args...)
	command.Env = append(os.Environ(), "KUBECONFIG="+info.Kubeconfig())
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if name == sandbox.KubeRay {
		proxy, err := ray.Start(info)
		if err != nil {
			return err
		}
		// Go sends all but loopback to the proxy, so KubeRay neither resolves a Service's name nor dials a pod.
		command.Env = append(command.Env, "HTTP_PROXY="+proxy, "HTTPS_PROXY="+proxy, "NO_PROXY=", "no_proxy=")
	}
	return command.Run()
}
