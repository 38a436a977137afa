// Package localcluster runs real Kubernetes control planes on loopback, with no Docker and no root.
package localcluster

import (
	"context"
	"os"
	"path/filepath"

	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/loopback"
)

// Etcd stores any number of clusters, each under its own prefix.
type Etcd struct {
	process      *child.Process
	dir          string
	client, peer *loopback.Port
}

// StartEtcd starts a store whose files, and its clusters' files, go in dir.
func StartEtcd(ctx context.Context, dir string) (*Etcd, error) {
	path, err := devtool.Etcd.Path(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	etcd := &Etcd{dir: dir}
	if etcd.client, err = loopback.Reserve(); err != nil {
		return nil, err
	}
	if etcd.peer, err = loopback.Reserve(); err != nil {
		etcd.client.Release()
		return nil, err
	}
	peerURL := "http://" + etcd.peer.Address()
	etcd.process = &child.Process{
		Name: "etcd", Path: path, LogFile: filepath.Join(dir, "etcd.log"),
		Args: []string{
			"--data-dir=" + filepath.Join(dir, "etcd-data"),
			"--listen-client-urls=" + etcd.url(),
			"--advertise-client-urls=" + etcd.url(),
			"--listen-peer-urls=" + peerURL,
			"--initial-advertise-peer-urls=" + peerURL,
			"--initial-cluster=default=" + peerURL,
			"--unsafe-no-fsync",
			"--log-level=error",
		},
	}
	if err = etcd.process.Start(); err == nil {
		err = etcd.process.Await(ctx, func(ctx context.Context) error { return loopback.Probe(ctx, etcd.url()+"/health") })
	}
	if err != nil {
		etcd.Close()
		return nil, err
	}
	return etcd, nil
}

func (e *Etcd) url() string { return "http://" + e.client.Address() }

// Close ends the store. Close its clusters first.
func (e *Etcd) Close() {
	e.process.Kill()
	e.client.Release()
	e.peer.Release()
}
