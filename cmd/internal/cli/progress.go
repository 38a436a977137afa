package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/briandowns/spinner"
)

const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	barWidth         = 20
)

// Progress keeps one line on a terminal up to date, once work has taken long enough to notice.
type Progress struct {
	done, total atomic.Int64
	// Stop erases the line. It may be called more than once.
	Stop func()
}

// StartProgress writes nothing unless out is a terminal.
func StartProgress(out io.Writer, title string) *Progress {
	return startProgress(out, title, progressDelay, 0)
}

// StartProgressNow is StartProgress for work that waits on others, and so is shown from its start.
func StartProgressNow(out io.Writer, title string, total int) *Progress {
	return startProgress(out, title, 0, total)
}

func startProgress(out io.Writer, title string, after time.Duration, total int) *Progress {
	p, started := &Progress{Stop: func() {}}, time.Now()
	p.Count(0, total)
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
			line.Suffix += " " + bar(p.done.Load(), total)
		}
		line.Suffix += fmt.Sprintf(" (%s)", time.Since(started).Truncate(time.Second))
	}
	shown := make(chan struct{})
	delay := time.AfterFunc(after, func() { line.Start(); close(shown) })
	p.Stop = sync.OnceFunc(func() {
		if !delay.Stop() {
			<-shown
			line.Stop()
		}
	})
	return p
}

func bar(done, total int64) string {
	return fmt.Sprintf("[%-*s] %d/%d", barWidth, strings.Repeat("=", int(min(done, total)*barWidth/total)), done, total)
}

// Count says how far the work has come.
func (p *Progress) Count(done, total int) {
	p.done.Store(int64(done))
	p.total.Store(int64(total))
}
