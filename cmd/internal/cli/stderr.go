package cli

import (
	"os"

	"github.com/spf13/cobra"
)

// ReserveStderr keeps standard error for what is written through the command. Kustomize prints a notice straight
// to os.Stderr for each deprecated field in each build, and has no setting to stop it.
func ReserveStderr(command *cobra.Command) error {
	discard, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	command.Root().SetErr(command.ErrOrStderr())
	os.Stderr = discard
	return nil
}
