package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
)

// remoteLists says where the names for a word of a use line are listed.
var remoteLists = map[string]struct{ path, field string }{
	"ACTION":    {"/audit/actions", "name"},
	"CHART":     {"/charts", "chart"},
	"CLUSTER":   {"/clusters", "name"},
	"INSTANCE":  {"/workspaces/{workspace}/instances", "name"},
	"KIND":      {"/kinds", "name"},
	"REGISTRY":  {"/registries", "name"},
	"TOKEN":     {"/tokens", "name"},
	"USER":      {"/users", "username"},
	"WORKSPACE": {"/workspaces", "name"},
}

func completeArguments(words []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(words) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completeFrom(strings.Trim(words[len(args)], "[]"))(cmd, args, typed)
	}
}

// completeFrom offers nothing if the server does not answer quickly: a shell must not hang on Tab.
func completeFrom(word string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		list, ok := remoteLists[word]
		if !ok {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		cmd.SetContext(ctx)
		// A user with several workspaces who has chosen none still has a client.
		if c, workspace, _ := connectFor(cmd); c != nil {
			names, _ = c.Names(ctx, strings.Replace(list.path, "/{workspace}", client.Path(workspace), 1), list.field)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

func completeWords(cmd *cobra.Command, flag string, words ...string) {
	completeFlag(cmd, flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}
