package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/briandowns/spinner"
)

const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
)

// Progress keeps one line on a terminal up to date, once work has taken long enough to notice.
type Progress struct {
	done, total atomic.Int64
	// Stop erases the line. It may be called more than once.
	Stop func()
}

// StartProgress writes nothing unless out is a terminal.
func StartProgress(out io.Writer, title string) *Progress {
	p, started := &Progress{Stop: func() {}}, time.Now()
	file, ok := out.(*os.File)
	if !ok {
		return p
	}
	// A hidden cursor would stay hidden if the process were killed.
	line := spinner.New([]string{"|", "/", "-", `\`}, progressInterval,
		spinner.WithWriterFile(file), spinner.WithHiddenCursor(false), spinner.WithColor("reset"))
	line.PreUpdate = func(line *spinner.Spinner) {
		line.Suffix = " " + title
		if total := p.total.Load(); total > 0 {
			line.Suffix += fmt.Sprintf(" %d/%d", p.done.Load(), total)
		}
		line.Suffix += fmt.Sprintf(" (%s)", time.Since(started).Truncate(time.Second))
	}
	shown := make(chan struct{})
	delay := time.AfterFunc(progressDelay, func() { line.Start(); close(shown) })
	p.Stop = sync.OnceFunc(func() {
		if !delay.Stop() {
			<-shown
			line.Stop()
		}
	})
	return p
}

// Count says how far the work has come.
func (p *Progress) Count(done, total int) {
	p.done.Store(int64(done))
	p.total.Store(int64(total))
}
