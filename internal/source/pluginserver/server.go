package pluginserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/hubward/hubward/internal/limit"
)

// The protocol is HTTP. A failure's body is its message.
//
//	PUT  /v1/trees/COMMIT                    stores a tar archive; HEAD asks whether it is there
//	POST /v1/trees/COMMIT/run?plugin=NAME    runs a command on the body; 412 asks for the tree
//	GET  /v1/config?after=VERSION            waits for another version of the config, and returns it
const (
	treesPath  = "/v1/trees/"
	configPath = "/v1/config"
)

// Config says where a Server listens and what it may run.
type Config struct {
	Socket string
	// File holds ExecPlugin documents, and is read again when it changes.
	File string
	Log  logrus.FieldLogger
}

// Server runs exec plugins for a principal. It has no credentials, so it is sent each commit's files.
type Server struct {
	socket string
	log    logrus.FieldLogger
	config *configFile
	trees  *treeStore
	slots  chan struct{}
}

// New reads the config, and starts nothing.
func New(config Config) (*Server, error) {
	file := &configFile{path: config.File, log: config.Log}
	if err := file.load(); err != nil {
		return nil, err
	}
	return &Server{socket: config.Socket, log: config.Log, config: file, slots: make(chan struct{}, limit.PluginProcesses)}, nil
}

// Run serves until ctx ends, and returns once every command has been ended.
func (s *Server) Run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "hubward-trees-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s.trees = &treeStore{dir: dir}
	listener, err := listen(ctx, s.socket)
	if err != nil {
		return fmt.Errorf("listening on %s: %w", s.socket, err)
	}

	routes := http.NewServeMux()
	routes.HandleFunc("PUT "+treesPath+"{commit}", s.putTree)
	routes.HandleFunc("HEAD "+treesPath+"{commit}", s.hasTree)
	routes.HandleFunc("POST "+treesPath+"{commit}/run", s.run)
	routes.HandleFunc("GET "+configPath, s.awaitConfig)
	ctx, cancel := context.WithCancel(ctx)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	workers.Go(func() { s.config.follow(ctx) })
	workers.Go(func() {
		<-ctx.Done()
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*graceTime)
		defer cancel()
		if server.Shutdown(patience) != nil {
			_ = server.Close()
		}
	})
	s.log.WithField("socket", s.socket).Info("Listening")
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// listen takes over a socket that a killed server left, but not a live one, nor any other kind of file.
func listen(ctx context.Context, socket string) (net.Listener, error) {
	if info, err := os.Lstat(socket); err == nil && info.Mode()&fs.ModeSocket != 0 {
		if connection, err := new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
			return nil, errors.Join(errors.New("another server is listening there"), connection.Close())
		}
		if err := os.Remove(socket); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(filepath.Dir(socket), 0o750); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	// The group lets a principal with another user ID in the same pod connect.
	if err := os.Chmod(socket, 0o660); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (s *Server) putTree(w http.ResponseWriter, r *http.Request) {
	// Twice the files' size leaves room for the archive's own headers.
	if err := s.trees.put(r.PathValue("commit"), http.MaxBytesReader(w, r.Body, 2*limit.PluginTreeBytes)); err != nil {
		http.Error(w, "storing the repo: "+err.Error(), http.StatusInternalServerError)
	}
}

func (s *Server) hasTree(w http.ResponseWriter, r *http.Request) {
	if archive := s.openTree(w, r); archive != nil {
		_ = archive.Close() // It was not read.
	}
}

func (s *Server) openTree(w http.ResponseWriter, r *http.Request) *os.File {
	archive, err := s.trees.open(r.PathValue("commit"))
	if err != nil {
		http.Error(w, "the plugin server does not have this commit", http.StatusPreconditionFailed)
	}
	return archive
}

func (s *Server) run(w http.ResponseWriter, r *http.Request) {
	input, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit.PluginOutputBytes))
	if err != nil {
		http.Error(w, "reading its input: "+err.Error(), http.StatusBadRequest)
		return
	}
	name := r.URL.Query().Get("plugin")
	command, registered := s.config.latest().commands[name]
	if !registered {
		http.Error(w, "there is no ExecPlugin of that name in the plugin server's config", http.StatusNotFound)
		return
	}
	archive := s.openTree(w, r)
	if archive == nil {
		return
	}
	defer archive.Close()

	output, err := s.runLimited(r.Context(), func() ([]byte, error) { return runIn(r.Context(), command, archive, input) })
	switch {
	case r.Context().Err() != nil:
		http.Error(w, "the plugin server is stopping", http.StatusServiceUnavailable)
	case err != nil:
		s.log.WithField("plugin", name).WithError(err).Warn("A command failed")
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	default:
		// With the length, output that is cut short on the way cannot pass for whole.
		w.Header().Set("Content-Length", fmt.Sprint(len(output)))
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(output)
	}
}

func (s *Server) runLimited(ctx context.Context, run func() ([]byte, error)) ([]byte, error) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
		return run()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Server) awaitConfig(w http.ResponseWriter, r *http.Request) {
	if current := s.config.latest(); current.version == r.URL.Query().Get("after") {
		select {
		case <-current.replaced:
		case <-r.Context().Done():
			http.Error(w, "the plugin server is stopping", http.StatusServiceUnavailable)
			return
		}
	}
	_, _ = io.WriteString(w, s.config.latest().version) // A client that misses it asks again.
}
