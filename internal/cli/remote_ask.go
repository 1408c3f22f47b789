package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/textfile"
)

func terminalOf(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// atTerminal reports whether a person is there to be asked.
func atTerminal(cmd *cobra.Command) bool {
	_, typed := terminalOf(cmd.InOrStdin())
	return typed
}

// askLine reads one line, and no further, so that the next question gets the next.
func askLine(cmd *cobra.Command, prompt string) (string, error) {
	cmd.PrintErr(prompt)
	return interruptible(cmd, func() (string, error) {
		var line strings.Builder
		for next := make([]byte, 1); ; line.Write(next) {
			if _, err := io.ReadFull(cmd.InOrStdin(), next); errors.Is(err, io.EOF) || next[0] == '\n' {
				return strings.TrimSuffix(line.String(), "\r"), nil
			} else if err != nil {
				return "", err
			}
		}
	})
}

// askSecret reads a line without echo at a terminal, and without a prompt from a pipe.
func askSecret(cmd *cobra.Command, what string) (secret string, err error) {
	if fd, ok := terminalOf(cmd.InOrStdin()); ok {
		secret, err = askHidden(cmd, fd, what+": ")
	} else {
		secret, err = askLine(cmd, "")
	}
	if err == nil && secret == "" {
		err = fmt.Errorf("no %s was given: type it, or pipe it in", strings.ToLower(what))
	}
	return secret, err
}

func askHidden(cmd *cobra.Command, fd int, prompt string) (string, error) {
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, state) }() // Ctrl-C would leave the echo off.
	cmd.PrintErr(prompt)
	defer cmd.PrintErrln()
	return interruptible(cmd, func() (string, error) {
		secret, err := term.ReadPassword(fd)
		return string(secret), err
	})
}

// askNewPassword asks twice at a terminal, where a slip cannot be seen.
func askNewPassword(cmd *cobra.Command) (string, error) {
	password, err := askSecret(cmd, "New password")
	if err != nil || !atTerminal(cmd) {
		return password, err
	}
	again, err := askSecret(cmd, "New password again")
	if err == nil && again != password {
		err = errors.New("the two passwords differ")
	}
	return password, err
}

func askYes(cmd *cobra.Command, question string) bool {
	answer, _ := askLine(cmd, question+" [y/N] ")
	if !atTerminal(cmd) {
		cmd.PrintErrln(answer)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// askBeforeLoss stops a person at a terminal before data is destroyed. A script is taken to mean what it says.
func askBeforeLoss(cmd *cobra.Command, loss string) error {
	if atTerminal(cmd) && !askYes(cmd, report.Plain(loss)+" Go on?") {
		return errors.New("nothing was changed")
	}
	return nil
}

// interruptible gives up on a read at Ctrl-C, which the program catches and so does not end it.
func interruptible(cmd *cobra.Command, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-cmd.Context().Done():
		return "", errors.New("interrupted")
	}
}

// readNamed reads a file, or standard input for "-".
func readNamed(cmd *cobra.Command, name string) ([]byte, error) {
	if name == "-" {
		return io.ReadAll(cmd.InOrStdin())
	}
	return os.ReadFile(name)
}

// readText is readNamed for text, however it was saved.
func readText(cmd *cobra.Command, name string) (string, error) {
	data, err := readNamed(cmd, name)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	return string(data), err
}
