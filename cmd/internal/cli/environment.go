package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// environmentName returns the variable that stands for a flag: HUBWARD_LOG_LEVEL for --log-level.
func environmentName(flag string) string {
	return "HUBWARD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// ReadEnvironment sets each flag that was not given from its environment variable. It suits a command's PreRunE.
func ReadEnvironment(command *cobra.Command, _ []string) error {
	var failures error
	flags := command.Flags()
	flags.VisitAll(func(flag *pflag.Flag) {
		name := environmentName(flag.Name)
		if value := os.Getenv(name); value != "" && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				failures = errors.Join(failures, Usagef("%s: %w", name, err))
			}
		}
	})
	return failures
}
