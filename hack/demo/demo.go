package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/localcluster"
	"github.com/hubward/hubward/internal/testkit/localfleet"
)

// What the demo keeps in its directory.
const (
	repoDir          = "repo"
	runDir           = "run"
	proxyKubeconfig  = "kubeconfig"
	directKubeconfig = "direct.kubeconfig"
	pluginsFile      = "plugins.yaml"
)

const (
	// stepTimeout bounds each step that only starts programs.
	stepTimeout = 5 * time.Minute
	// tokenLife is longer than anyone leaves a demo running.
	tokenLife = "168h"
)

type demo struct {
	source, plugins, dir, bin string
	started                   time.Time
}

func (d *demo) run(ctx context.Context) error {
	if err := os.MkdirAll(d.dir, 0o750); err != nil {
		return err
	}
	lock := flock.New(d.path("lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another demo is running in %s: stop it first", d.dir)
	}
	defer lock.Close()

	registrations, err := d.registrations()
	if err != nil {
		return err
	}
	d.say("Copying %s to %s", d.source, d.path(repoDir))
	commit, err := d.reset(ctx)
	if err != nil {
		return err
	}
	names, err := d.clusterNames(ctx)
	if err != nil {
		return err
	}
	if err := d.installTools(ctx); err != nil {
		return err
	}

	d.say("Starting the hub and %s", strings.Join(names, ", "))
	clusters, err := d.startClusters(ctx, names)
	defer clusters.close()
	if err != nil {
		return err
	}
	plugins, err := d.startPluginServer(ctx, registrations)
	if err != nil {
		return err
	}
	defer plugins.close()
	fleet, err := d.newFleet(ctx, clusters.hub, plugins.socket)
	if err != nil {
		return err
	}
	defer fleet.Close()
	if err := errors.Join(addRoles(ctx, clusters.hub, fleet.Namespace), registerServices(ctx, fleet, registrations)); err != nil {
		return err
	}
	if err := d.startFleet(ctx, fleet, clusters.workloads); err != nil {
		return err
	}
	trouble, err := d.awaitApplied(ctx, fleet, names, commit)
	if err != nil {
		return err
	}
	page, err := d.signIn(ctx, fleet)
	if err != nil {
		return err
	}
	d.announce(names, trouble, page)
	d.reportExits(ctx, append(fleet.Processes(), plugins.Process))
	return nil
}

// reset replaces what an earlier run left, however that ended, and returns the new repo's commit.
func (d *demo) reset(ctx context.Context) (commit string, err error) {
	// The copy comes first because the source may be the earlier run's repo.
	staging := d.path(repoDir + ".new")
	if err := os.RemoveAll(staging); err != nil {
		return "", err
	}
	if commit, err = copyRepo(ctx, d.source, staging); err != nil {
		return "", fmt.Errorf("copying the control repo: %w", err)
	}
	for _, name := range []string{repoDir, runDir, proxyKubeconfig, directKubeconfig} {
		if err := os.RemoveAll(d.path(name)); err != nil {
			return "", err
		}
	}
	return commit, os.Rename(staging, d.path(repoDir))
}

func (d *demo) installTools(ctx context.Context) error {
	d.say("Finding Kubernetes %s and etcd (the first time, they are downloaded and built)", devtool.APIServer.Version)
	var installs errgroup.Group
	for _, tool := range []devtool.Tool{devtool.APIServer, devtool.Etcd} {
		installs.Go(func() error {
			_, err := tool.Path(ctx)
			return err
		})
	}
	kubectl, err := devtool.Kubectl.Path(ctx)
	if err := errors.Join(err, installs.Wait()); err != nil {
		return err
	}
	link := filepath.Join(d.bin, "kubectl")
	if err := os.RemoveAll(link); err != nil {
		return err
	}
	return os.Symlink(kubectl, link)
}

func (d *demo) newFleet(ctx context.Context, hub *localcluster.Cluster, pluginSocket string) (*localfleet.Fleet, error) {
	binary, err := filepath.Abs(filepath.Join(d.bin, "hubward"))
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(d.dir)
	if err != nil {
		return nil, err
	}
	return localfleet.New(ctx, localfleet.Config{
		Binary: binary, Dir: filepath.Join(dir, runDir), Repo: filepath.Join(dir, repoDir), Hub: hub,
		// A commit is noticed without polling, and a control repo may name real servers.
		PrincipalFlags: []string{"--poll-interval", inputs.DefaultPollInterval.String(), "--plugin-socket", pluginSocket},
		AgentFlags:     []string{"--check-services", "monitoring/prometheus:9090"},
	})
}

func (d *demo) startFleet(ctx context.Context, fleet *localfleet.Fleet, workloads []workload) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	d.say("Starting the principal on %s", fleet.Address)
	if err := fleet.StartPrincipals(ctx); err != nil {
		return err
	}
	d.say("Starting the agents, each with a join token")
	var agents []*localfleet.Agent
	for _, workload := range workloads {
		agent, err := fleet.AddAgent(ctx, workload.name, workload.cluster)
		if err != nil {
			return err
		}
		if err := d.giveKeys(ctx, workload.cluster, fleet.Namespace); err != nil {
			return err
		}
		if err := fleet.Join(ctx, agent); err != nil {
			return err
		}
		agents = append(agents, agent)
	}
	hub := fleet.HubContext()
	var contexts []localcluster.Context
	for _, agent := range agents {
		if err := fleet.AwaitConnected(ctx, agent); err != nil {
			return err
		}
		contexts = append(contexts, localcluster.Context{Name: agent.ClusterName, Config: agent.Cluster.Config()})
		if agent.ClusterName == hub.Name {
			hub.Name = "hub-management" // The map has first claim to the name.
		}
	}
	if err := localcluster.WriteKubeconfig(d.path(directKubeconfig), append(contexts, hub)...); err != nil {
		return err
	}
	return fleet.WriteOperatorKubeconfig(ctx, d.path(proxyKubeconfig), "--ttl", tokenLife)
}

func (d *demo) path(name string) string { return filepath.Join(d.dir, name) }

func (d *demo) say(format string, args ...any) {
	fmt.Printf("%4.0fs  %s\n", time.Since(d.started).Seconds(), fmt.Sprintf(format, args...))
}
