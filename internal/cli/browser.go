package cli

import (
	"os"
	"os/exec"
	"runtime"
)

// showInBrowser tries the user's browser. The caller prints the address too, so failing is no error.
func showInBrowser(address string) {
	command := []string{"xdg-open"}
	switch {
	case os.Getenv("BROWSER") != "":
		command = []string{os.Getenv("BROWSER")}
	case runtime.GOOS == "darwin":
		command = []string{"open"}
	case runtime.GOOS == "windows":
		command = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	_ = exec.Command(command[0], append(command[1:], address)...).Run()
}
