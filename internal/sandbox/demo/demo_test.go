//go:build unix

package demo_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// user has a terminal in the checkout, with Berth's settings in a folder of their own.
type user struct {
	*testing.T
	data string
	env  []string
}

func newUser(t *testing.T) *user {
	u := &user{T: t, data: t.TempDir()}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	u.must(err)
	u.must(listener.Close())
	u.env = append(os.Environ(), "BERTH_DATA="+u.data, "BERTH_LISTEN="+listener.Addr().String(), "BERTH_ADMIN_PASSWORD=",
		"BERTH_CONFIG="+filepath.Join(u.data, "profile.json"), "BERTH_SERVER=", "BERTH_TOKEN=", "BERTH_WORKSPACE=", "KUBECONFIG="+filepath.Join(u.data, "none"))
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) command(line string) *exec.Cmd {
	command := exec.Command("sh", "-c", line)
	command.Dir, command.Env = "../../..", u.env
	return command
}

// run ends the test unless the command has the exit status and prints the texts.
func (u *user) run(status int, line string, texts ...string) {
	u.Helper()
	command := u.command(line)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		u.Fatalf("%s: %s, want %d\n%s", line, command.ProcessState, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			u.Fatalf("%s: no %q in\n%s", line, text, output)
		}
	}
}

// start runs a command in a process group of its own, and returns what it prints up to the line that names Ctrl-C.
func (u *user) start(line string) (*exec.Cmd, string) {
	u.Helper()
	command := u.command("exec " + line)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := command.StdoutPipe()
	u.must(err)
	command.Stderr = command.Stdout
	u.must(command.Start())
	u.Cleanup(func() {
		if command.ProcessState == nil {
			_ = u.interrupt(command)
		}
	})
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(output, &said)); !strings.Contains(lines.Text(), "Ctrl-C"); {
		if !lines.Scan() {
			u.Fatalf("%s ended:\n%s", line, &said)
		}
	}
	return command, said.String()
}

// interrupt is Ctrl-C, which reaches the whole group.
func (u *user) interrupt(command *exec.Cmd) error {
	u.must(syscall.Kill(-command.Process.Pid, syscall.SIGINT))
	return command.Wait()
}

func (u *user) awaitSilence(addresses ...string) {
	u.Helper()
	sandboxtest.Eventually(u, func() error {
		for _, address := range addresses {
			if connection, err := net.Dial("tcp", address); err == nil {
				_ = connection.Close()
				return fmt.Errorf("something still listens on %s", address)
			}
		}
		return nil
	})
}

func (u *user) find(pattern, text string) []string {
	u.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		u.Fatalf("no %s in\n%s", pattern, text)
	}
	return match[1:]
}

func TestDemo(t *testing.T) {
	u := newUser(t)
	u.run(0, "make build")
	demo, welcome := u.start("bin/berth-sandbox demo")
	cluster, err := sandbox.Open(filepath.Join(u.data, "sandbox"))
	u.must(err)

	password := u.find(`admin / (\S+)`, welcome)[0]
	try := u.find(`\n  (bin/berth .*)\n  (bin/berth .*)\n  (bin/berth .*)\n`, welcome)
	u.run(0, "echo "+password+" | "+try[0]+" --password-stdin")
	u.run(1, try[1], "quota/", "This change was checked and runs")
	u.run(0, try[2], "deployed")
	u.lookAround("-w demo")
	u.lookAround("-n demo --kubeconfig " + cluster.Kubeconfig())

	server := u.find(`http://(\S+)`, welcome)[0]
	u.must(u.interrupt(demo))
	u.awaitSilence(server, cluster.RegistryHost(), fmt.Sprintf("127.0.0.1:%d", cluster.Ports.APIServer))

	for _, port := range []int{cluster.Ports.APIServer, cluster.Ports.Registry} {
		squatter, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		u.must(err)
		t.Cleanup(func() { u.must(squatter.Close()) })
	}
	demo, welcome = u.start("bin/berth-sandbox demo")
	u.find("admin / "+password, welcome)
	u.run(0, "bin/berth diagnose chat", "chat is running")
	u.run(0, "bin/berth chart list", "charts/vllm-serve")

	cluster, err = sandbox.Open(cluster.Dir)
	u.must(err)
	u.must(demo.Process.Kill())
	u.awaitSilence(cluster.RegistryHost(), fmt.Sprintf("127.0.0.1:%d", cluster.Ports.Etcd))
}

func (u *user) lookAround(from string) {
	u.Helper()
	u.run(0, "bin/berth diagnose chat "+from, "Deployment chat", "chat is running")
	u.run(2, "bin/berth diagnose nothing "+from, "nothing")
	u.run(0, "bin/berth logs chat "+from, "starting vllm")
	u.run(2, "bin/berth logs chat --previous "+from, "previous terminated container")
	u.run(0, "bin/berth capacity -o json "+from, `"own": 20000`)

	forward, said := u.start("bin/berth open chat " + from)
	u.find(`chat.demo.svc:8000`, said)
	response, err := http.Get(u.find(`Forwarding (\S+)`, said)[0])
	u.must(err)
	page, err := io.ReadAll(response.Body)
	u.must(errors.Join(err, response.Body.Close()))
	u.find("port 8000 of pod chat-", string(page))
	u.must(u.interrupt(forward))
}
