// Package cli holds what all commands share: exit codes, output formats, colour and environment variables.
package cli

import (
	"errors"
	"fmt"
)

// The exit codes of every command.
const (
	ExitOK     = 0
	ExitFailed = 1
	ExitUsage  = 2
)

// ErrReported ends a command with ExitFailed after it has printed its own errors.
var ErrReported = errors.New("errors were reported")

// UsageError is a wrong call, which ends a command with ExitUsage.
type UsageError struct{ error }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }
