package cli

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestReadmeShowsARealCheckAndItsFix(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)\\$ berth (check [^\n]*)\n…\n(.*?\n  (--set [^\n]*)\n.*?)```").FindStringSubmatch(string(readme))
	if example == nil {
		t.Fatal("the README shows no check with a fix")
	}
	run := func(args string) (string, int) {
		command := exec.CommandContext(t.Context(), "berth", strings.Fields(args)...)
		command.Dir = "../.."
		output, _ := command.CombinedOutput()
		return string(output), command.ProcessState.ExitCode()
	}
	args, shown, fix := example[1], example[2], example[3]
	if output, status := run(args); status != 1 || !strings.HasSuffix(output, shown) {
		t.Errorf("the README is stale. The check exits with %d, and prints:\n%s", status, output)
	}
	if output, status := run(args + " --strict " + fix); status != 0 {
		t.Errorf("with its fix, the check exits with %d:\n%s", status, output)
	}
}
