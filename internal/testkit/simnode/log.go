package simnode

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	keptLogLines = 10_000
	noByteLimit  = math.MaxInt
	// A follower gets a line this often, so that there is something to see. Such lines are not kept, so a log
	// read twice is the same.
	followInterval = 2 * time.Second
)

type logLine struct {
	at   time.Time
	text string
}

// containerLog keeps a container's latest lines. Each write ends a line.
type containerLog struct {
	mu      sync.Mutex
	lines   []logLine
	dropped int
	grown   chan struct{}
}

func newContainerLog() *containerLog { return &containerLog{grown: make(chan struct{})} }

func (l *containerLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range bytes.Lines(p) {
		l.lines = append(l.lines, logLine{at: time.Now(), text: strings.TrimSuffix(string(line), "\n")})
	}
	excess := max(len(l.lines)-keptLogLines, 0)
	l.lines, l.dropped = l.lines[excess:], l.dropped+excess
	close(l.grown)
	l.grown = make(chan struct{})
	return len(p), nil
}

// from returns the lines from a position on, the position after them, and a channel that closes at the next write.
func (l *containerLog) from(position int) ([]logLine, int, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines[max(position-l.dropped, 0):], l.dropped + len(l.lines), l.grown
}

// logPrinter writes lines as the options of a log request ask, which the API server has validated.
type logPrinter struct {
	out        io.Writer
	since      time.Time
	timestamps bool
	bytesLeft  int
}

func newLogPrinter(w io.Writer, r *http.Request) *logPrinter {
	printer := &logPrinter{out: w, timestamps: r.FormValue("timestamps") == "true", bytesLeft: noByteLimit}
	if since, err := time.Parse(time.RFC3339, r.FormValue("sinceTime")); err == nil {
		printer.since = since
	}
	if seconds, err := strconv.Atoi(r.FormValue("sinceSeconds")); err == nil {
		printer.since = time.Now().Add(-time.Duration(seconds) * time.Second)
	}
	if size, err := strconv.Atoi(r.FormValue("limitBytes")); err == nil {
		printer.bytesLeft = max(size, 0)
	}
	return printer
}

// print reports whether more may follow.
func (p *logPrinter) print(lines ...logLine) bool {
	for _, line := range lines {
		if line.at.Before(p.since) {
			continue
		}
		text := line.text + "\n"
		if p.timestamps {
			text = line.at.UTC().Format(time.RFC3339Nano) + " " + text
		}
		written, err := io.WriteString(p.out, text[:min(len(text), p.bytesLeft)])
		if p.bytesLeft -= written; err != nil || p.bytesLeft == 0 {
			return false
		}
	}
	return true
}

func serveLog(w http.ResponseWriter, r *http.Request, c *container) {
	w.Header().Set("Content-Type", "text/plain")
	printer := newLogPrinter(w, r)
	lines, position, _ := c.log.from(0)
	if tail, err := strconv.Atoi(r.FormValue("tailLines")); err == nil && tail >= 0 {
		lines = lines[max(len(lines)-tail, 0):]
	}
	if printer.print(lines...) && r.FormValue("follow") == "true" {
		c.follow(r.Context().Done(), position, printer, func() { _ = http.NewResponseController(w).Flush() })
	}
}

// follow prints the log from a position on, until the container or the reader is gone.
func (c *container) follow(readerGone <-chan struct{}, position int, printer *logPrinter, flush func()) {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for {
		lines, next, grown := c.log.from(position)
		if position = next; !printer.print(lines...) {
			return
		}
		flush()
		select {
		case <-grown:
		case now := <-ticker.C:
			if !printer.print(logLine{at: now, text: fmt.Sprintf("Still running after %s", now.Sub(c.started.Time).Round(time.Second))}) {
				return
			}
		case <-c.life.Done():
			return
		case <-readerGone:
			return
		}
	}
}
