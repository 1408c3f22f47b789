package cli

import (
	"github.com/spf13/cobra"
)

func clientCommands() []*cobra.Command {
	return []*cobra.Command{
		loginCommand(), logoutCommand(),
		deployCommand(), listCommand(), statusCommand(), historyCommand(), rollbackCommand(), uninstallCommand(),
		stopCommand(), resumeCommand(), extendCommand(), keepCommand(), cancelCommand(), adoptCommand(), takeOverCommand(), forgetCommand(),
		volumeCommand(), chartCommand(), presetCommand(), workspaceCommand(), userCommand(), tokenCommand(),
		clusterCommand(), registryCommand(), kindCommand(), auditCommand(), usageCommand(),
	}
}
