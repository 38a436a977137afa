package offline

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
)

const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

// progress keeps one line on a terminal up to date, once work has taken long enough to notice.
type progress struct {
	done, total atomic.Int64
	stop        func()
}

func startProgress(command *cobra.Command, title string) *progress {
	p, out := &progress{stop: func() {}}, command.ErrOrStderr()
	if cli.IsTerminal(out) {
		var shown sync.WaitGroup
		stopped := make(chan struct{})
		shown.Go(func() { p.show(out, title, stopped) })
		p.stop = sync.OnceFunc(func() {
			close(stopped)
			shown.Wait()
		})
	}
	return p
}

func (p *progress) count(done, total int) {
	p.done.Store(int64(done))
	p.total.Store(int64(total))
}

func (p *progress) show(out io.Writer, title string, stopped <-chan struct{}) {
	started := time.Now()
	for wait := progressDelay; ; wait = progressInterval {
		select {
		case <-stopped:
			fmt.Fprint(out, clearLine)
			return
		case <-time.After(wait):
		}
		line := title
		if total := p.total.Load(); total > 0 {
			line += fmt.Sprintf(" %d/%d", p.done.Load(), total)
		}
		fmt.Fprintf(out, "%s%s (%s)", clearLine, line, time.Since(started).Truncate(time.Second))
	}
}
