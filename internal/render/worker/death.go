package worker

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ErrUnavailable says that no worker could be started, which says nothing about the job.
var ErrUnavailable = errors.New("cannot start a worker")

// Cause is why a worker died.
type Cause string

// The causes. The first four are the job's doing, and the others may be the machine's.
const (
	CauseMemory Cause = "memory"
	CauseStack  Cause = "stack"
	CauseTime   Cause = "time"
	CauseCrash  Cause = "crash"
	CauseStall  Cause = "stall"
	CauseKilled Cause = "killed"
)

var causes = []Cause{CauseMemory, CauseStack, CauseTime, CauseCrash, CauseStall, CauseKilled}

// DeathError says that a worker died in the middle of a job. It wraps a v1alpha1.Problem if the job had named a file.
type DeathError struct {
	Cause   Cause
	problem v1alpha1.Problem
}

func (e *DeathError) Error() string { return e.problem.Error() }

func (e *DeathError) Unwrap() error {
	if e.problem.File == "" {
		return nil
	}
	return e.problem
}

// WillRecur reports whether an error is a death that the same job would die again.
func WillRecur(err error) bool {
	death, died := errors.AsType[*DeathError](err)
	return died && death.Cause != CauseStall && death.Cause != CauseKilled
}

const fatalPrefix = "fatal error: "

// diagnose tells why a worker ended, from its exit and what Go printed.
func diagnose(exit *os.ProcessState, printed string, memory int64, allowed time.Duration) (Cause, string) {
	line := crashLine(printed)
	switch code := exit.ExitCode(); {
	case code == exitTime:
		return CauseTime, fmt.Sprintf("took more than the limit of %v of processor time: is there an endless loop?", allowed)
	case strings.Contains(line, "stack overflow"):
		return CauseStack, fmt.Sprintf("nested deeper than the limit of %d MiB of stack: does something call itself?", limit.WorkerStackBytes>>20)
	case code == exitMemory, strings.Contains(line, "out of memory"), strings.Contains(line, "cannot allocate memory"):
		return CauseMemory, fmt.Sprintf("needed more than the limit of %d MiB of memory: does something grow, or call itself, without end?", memory>>20)
	case code < 0:
		return CauseKilled, fmt.Sprintf("was ended from outside (%v)", exit)
	case line == "":
		return CauseCrash, fmt.Sprintf("crashed (%v)", exit)
	default:
		return CauseCrash, "crashed: " + line
	}
}

// crashLine returns Go's own words for a crash. The value of any other panic may hold a secret, and is left out.
func crashLine(printed string) string {
	for line := range strings.Lines(printed) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, fatalPrefix) || strings.HasPrefix(line, "panic: runtime error: ") {
			return line
		} else if strings.HasPrefix(line, "panic: ") {
			return "panic"
		}
	}
	return ""
}

// keptPrinted is enough for the first lines of a crash.
const keptPrinted = 4 << 10

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(data []byte) (int, error) {
	*b = append(*b, data[:min(len(data), keptPrinted-len(*b))]...)
	return len(data), nil
}
