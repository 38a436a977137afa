//go:build unix

package pluginserver

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// commit is a tree with a hash.
type commit struct {
	filetree.Tree
	hash string
}

func (c commit) Commit() string { return c.hash }

func commitOf(rows string) filetree.Tree {
	return commit{filetree.Files(map[string]string{"rows": rows}), fmt.Sprintf("%x", rows)}
}

type sidecar struct {
	*Client
	t      *testing.T
	config Config
	stop   func()
}

func newSidecar(t *testing.T, script string) *sidecar {
	// A socket's path must be shorter than that of a test's own directory.
	dir, err := os.MkdirTemp("", "plugins")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	log, _ := test.NewNullLogger()
	s := &sidecar{t: t, config: Config{Socket: filepath.Join(dir, "socket"), File: filepath.Join(dir, "plugins.yaml"), Log: log}}
	s.Client = NewClient(s.config.Socket)
	s.register(script)
	s.start()
	return s
}

func (s *sidecar) register(script string) {
	s.write(fmt.Sprintf("{apiVersion: hubward.io/v1alpha1, kind: ExecPlugin, metadata: {name: assemble}, spec: {command: [sh, -c, %q]}}", script))
}

func (s *sidecar) write(content string) {
	must(s.t, os.WriteFile(s.config.File+".new", []byte(content), 0o600))
	must(s.t, os.Rename(s.config.File+".new", s.config.File))
}

func (s *sidecar) start() {
	server, err := New(s.config)
	must(s.t, err)
	ctx, cancel := context.WithCancel(s.t.Context())
	ended := make(chan error)
	go func() { ended <- server.Run(ctx) }()
	s.stop = sync.OnceFunc(func() { cancel(); must(s.t, <-ended) })
	s.t.Cleanup(s.stop)
	wait.For(s.t, "the server to listen", func() error {
		_, err := s.do(ctx, "GET", configPath, nil)
		return err
	})
}

func (s *sidecar) requireOutput(tree filetree.Tree, want string) {
	s.t.Helper()
	if output, err := s.Run(s.t.Context(), tree, call); string(output) != want {
		s.t.Errorf("got %q, %v; want %q", output, err, want)
	}
}

func TestTheServerRunsCommandsInTheCommitThatItIsSent(t *testing.T) {
	t.Parallel()
	s := newSidecar(t, "cat rows")
	for i := range keptTrees + 2 {
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() { s.requireOutput(commitOf(fmt.Sprint(i)), fmt.Sprint(i)) })
		}
		calls.Wait()
	}
	s.requireOutput(commitOf("0"), "0")

	_, err := s.Run(t.Context(), commitOf("0"), source.ExecCall{Name: "other"})
	requireFailure(t, err, "no ExecPlugin of that name")
	_, err = s.Run(t.Context(), commit{filetree.Files(nil), "empty"}, call)
	requireFailure(t, err, "cat: rows")
}

func TestTheConfigIsReloadedAndABrokenOneIgnored(t *testing.T) {
	t.Parallel()
	s := newSidecar(t, "echo first")
	changed := wake.NewSignal()
	go s.Watch(t.Context(), changed.Raise)
	edits := 0
	wait.For(t, "the client to hear of a change", func() error {
		edits++
		s.register(fmt.Sprint("echo second # ", edits))
		if len(changed) == 0 {
			return fmt.Errorf("nothing after %d edits", edits)
		}
		return nil
	})
	s.requireOutput(commitOf("x"), "second\n")
	s.write("kind: [")
	s.requireOutput(commitOf("x"), "second\n")
	_, err := New(s.config)
	requireFailure(t, err, "plugins.yaml:")
}

func TestStoppingTheServerEndsItsCommandsAndARestartTakesOverTheSocket(t *testing.T) {
	t.Parallel()
	pidFile := filepath.Join(t.TempDir(), "pid")
	s := newSidecar(t, "echo '[]'; echo $$ > "+pidFile+"; exec sleep 600")
	second, err := New(s.config)
	must(t, err)
	requireFailure(t, second.Run(t.Context()), "another server")

	failure := make(chan error)
	go func() {
		_, err := s.Run(t.Context(), commitOf("x"), call)
		failure <- err
	}()
	wait.For(t, "the command to start", func() error { _, err := os.Stat(pidFile); return err })
	s.stop()
	requireFailure(t, <-failure, "plugin server")
	waitEnded(t, pidFile)

	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: s.config.Socket})
	must(t, err)
	stale.SetUnlinkOnClose(false)
	must(t, stale.Close())
	s.register("cat rows")
	s.start()
	s.requireOutput(commitOf("x"), "x")
}
