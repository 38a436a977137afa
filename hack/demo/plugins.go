package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/source/plugin"
	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/localfleet"
)

// noPlugins is the plugin server's file unless one is given. A repo's own is never taken, as its commands would run on this machine.
const noPlugins = "# The plugin server reads this file again when it changes. Add ExecPlugin documents to it.\n"

// longestSocketDir leaves room for a name within the 104 bytes that macOS allows the path of a socket.
const longestSocketDir = 88

// pluginServer runs the commands of exec generators, as the principal's sidecar would.
type pluginServer struct {
	*child.Process
	socket string
}

// registrations returns the content of the plugin server's file.
func (d *demo) registrations() ([]byte, error) {
	if d.plugins == "" {
		return []byte(noPlugins), nil
	}
	content, err := os.ReadFile(d.plugins)
	if err == nil {
		_, err = plugin.Parse(d.plugins, content)
	}
	return content, err
}

func (d *demo) startPluginServer(ctx context.Context, registrations []byte) (*pluginServer, error) {
	dir, err := filepath.Abs(d.path(runDir + "/plugins"))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(d.path(pluginsFile), registrations, 0o600)); err != nil {
		return nil, err
	}
	if len(dir) > longestSocketDir {
		if dir, err = os.MkdirTemp("", "hubward-demo-"); err != nil {
			return nil, err
		}
	}
	s := &pluginServer{socket: filepath.Join(dir, "plugins.sock")}
	s.Process = &child.Process{
		Name: "plugin-server", Path: filepath.Join(d.bin, "hubward"), LogFile: d.path(runDir + "/plugin-server.log"),
		Args: []string{"plugin-server", "--socket", s.socket, "--plugins", d.path(pluginsFile)}, Env: []string{"TMPDIR=" + dir},
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err = s.Start(); err == nil {
		err = s.Await(ctx, func(context.Context) error {
			_, err := os.Stat(s.socket)
			return err
		})
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *pluginServer) close() {
	_ = s.Stop() // The demo is ending, and the log has the cause.
	_ = os.RemoveAll(filepath.Dir(s.socket))
}

// registerServices gives the hub the ConfigMaps and Secrets of the HTTP plugins.
func registerServices(ctx context.Context, fleet *localfleet.Fleet, registrations []byte) error {
	registry, err := plugin.Parse(pluginsFile, registrations)
	if err != nil {
		return err
	}
	client, err := corev1client.NewForConfig(fleet.Hub.Config())
	if err != nil {
		return err
	}
	for _, secret := range registry.Secrets {
		if _, err := client.Secrets(fleet.Namespace).Create(ctx, secret, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	for _, configMap := range registry.ConfigMaps {
		if _, err := client.ConfigMaps(fleet.Namespace).Create(ctx, configMap, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
