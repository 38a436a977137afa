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
	// ExitUnknown is for a check that could not be made, which a pipeline may treat otherwise than one that failed.
	ExitUnknown = 3
)

// ErrReported ends a command with ExitFailed after it has printed its own errors.
var ErrReported = errors.New("errors were reported")

// UnknownError ends a command with ExitUnknown.
type UnknownError struct{ Cause error }

func (e UnknownError) Error() string { return e.Cause.Error() }
func (e UnknownError) Unwrap() error { return e.Cause }

// UsageError is a wrong call, which ends a command with ExitUsage.
type UsageError struct{ error }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }
