package pluginserver

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source/plugin"
)

// reloadInterval is how often the config is read. Reading it, unlike watching it, also follows the links by
// which Kubernetes updates a mounted ConfigMap.
const reloadInterval = 500 * time.Millisecond

// configFile is the last good content of the server's config.
type configFile struct {
	path string
	log  logrus.FieldLogger

	mu      sync.Mutex
	current *registration
	// lastError is the last failure that was logged.
	lastError string
}

type registration struct {
	commands map[string]plugin.Command
	version  string
	// replaced is closed when there is a newer one.
	replaced chan struct{}
}

// load needs the lock, or to be the only user.
func (f *configFile) load() error {
	content, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	version := digest.Of(content).String()
	if f.current != nil && f.current.version == version {
		return nil
	}
	registry, err := plugin.Parse(f.path, content)
	if err != nil {
		return err
	}
	if f.current != nil {
		close(f.current.replaced)
	}
	f.current = &registration{commands: registry.Commands, version: version, replaced: make(chan struct{})}
	f.log.WithField("plugins", len(registry.Commands)).Info("Loaded the config")
	return nil
}

// latest reads the file again.
func (f *configFile) latest() *registration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(); err == nil {
		f.lastError = ""
	} else if err.Error() != f.lastError {
		f.lastError = err.Error()
		f.log.WithError(err).Error("Cannot load the config; the last good one stays in force")
	}
	return f.current
}

func (f *configFile) follow(ctx context.Context) {
	wait.UntilWithContext(ctx, func(context.Context) { f.latest() }, reloadInterval)
}
