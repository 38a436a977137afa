package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Execute runs a command tree on the process's arguments and returns the exit code. An interrupt cancels
// the command's context; a second one ends the process.
func Execute(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root.SilenceErrors, root.SilenceUsage = true, true
	started := false
	prepare(root, &started)

	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return ExitOK
	case errors.Is(err, ErrReported):
		return ExitFailed
	case !started || errors.As(err, new(UsageError)):
		fmt.Fprintf(root.ErrOrStderr(), "error: %v\nSee '%s --help'.\n", err, command.CommandPath())
		return ExitUsage
	case errors.As(err, new(UnknownError)):
		fmt.Fprintf(root.ErrOrStderr(), "error: %v\n", err)
		return ExitUnknown
	default:
		fmt.Fprintf(root.ErrOrStderr(), "error: %v\n", err)
		return ExitFailed
	}
}

// prepare notes when a command starts to run, since cobra gives no type to its errors from before that.
func prepare(command *cobra.Command, started *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			*started = true
			return run(command, args)
		}
	} else if command.HasParent() && command.HasSubCommands() {
		// Left alone, cobra answers an unknown subcommand with help and exit code 0.
		command.Args = cobra.NoArgs
		command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	for _, child := range command.Commands() {
		prepare(child, started)
	}
}
