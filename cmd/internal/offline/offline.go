// Package offline has the commands that work on a control repo alone, with no cluster.
package offline

import "github.com/spf13/cobra"

// Commands returns the offline commands.
func Commands() []*cobra.Command {
	return []*cobra.Command{newInitCommand(), newAppsCommand(), newRenderCommand(), newExplainCommand(), newDiffCommand(), newValidateCommand(), newHealthCommand()}
}
