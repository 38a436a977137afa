package main

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/localcluster"
	"github.com/hubward/hubward/internal/testkit/localfleet"
)

type clusters struct {
	etcd      *localcluster.Etcd
	hub       *localcluster.Cluster
	workloads []workload
}

type workload struct {
	name    string
	cluster *localcluster.Cluster
}

// startClusters returns what it started even with an error, to be closed.
func (d *demo) startClusters(ctx context.Context, names []string) (c *clusters, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	c = &clusters{workloads: make([]workload, len(names))}
	if c.etcd, err = localcluster.StartEtcd(ctx, d.path(runDir)); err != nil {
		return c, err
	}
	starts, ctx := errgroup.WithContext(ctx)
	starts.Go(func() (err error) {
		if c.hub, err = c.etcd.StartCluster(ctx, "hub"); err != nil {
			return err
		}
		return c.hub.InstallCRDs(ctx)
	})
	var warning sync.Once
	for i, name := range names {
		starts.Go(func() error {
			cluster, err := c.etcd.StartCluster(ctx, "cluster-"+name)
			if err != nil {
				return err
			}
			c.workloads[i] = workload{name: name, cluster: cluster}
			if err := cluster.StartControllers(ctx); errors.Is(err, devtool.ErrUnavailable) {
				warning.Do(func() { d.say("No pods will start: %v", err) })
			} else if err != nil {
				return err
			}
			if err := cluster.StartNode(ctx); err != nil {
				return err
			}
			d.say("%s is up", name)
			return localfleet.AdmitOperator(ctx, cluster)
		})
	}
	return c, starts.Wait()
}

func (c *clusters) close() {
	for _, workload := range c.workloads {
		if workload.cluster != nil {
			workload.cluster.Close()
		}
	}
	if c.hub != nil {
		c.hub.Close()
	}
	if c.etcd != nil {
		c.etcd.Close()
	}
}
