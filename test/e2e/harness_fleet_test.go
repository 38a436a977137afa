package e2e

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/localcluster"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/released"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

const shownLogLines = 40

// files is repo content by path. $NS in it becomes the test's own namespace for apps.
type files map[string]string

// setup describes a test's fleet. The zero value is one principal, and one cluster named east with no apps.
type setup struct {
	// Clusters get an agent each, each on another API server.
	Clusters []string
	// Example names a directory of examples/ that the repo starts from.
	Example string
	// Files are the first commit. Without Example or a map among them, a clusters.yaml lists Clusters.
	Files files
	// Repo gives the principal's --repo, when that is not the repo's directory.
	Repo func(*gittest.Repo) string

	// Release, if set, is what the fleet runs in place of the binary under test, on a hub of its own with that release's CRDs.
	Release *released.Build

	Replicas       int
	PrincipalFlags []string
	AgentFlags     []string

	// Controllers picks workload clusters that run a controller manager and a simulated node. On the others, a test may write status itself.
	Controllers bool
	// OwnClusters and OwnHub give the test API servers that it may stop or change at will. Each costs seconds.
	OwnClusters bool
	OwnHub      bool
	// Unstarted leaves it to the test to call start, or startPrincipals and join.
	Unstarted bool
	// Unrelayed leaves out the relays that let a test cut links, which a measurement should not pay for.
	Unrelayed bool
}

// fleet is one test's control repo, principals and agents. Its methods fail the test.
type fleet struct {
	*localfleet.Fleet
	t    testing.TB
	repo *gittest.Repo
	// ns is a namespace name that no other test uses, for apps to go in. It is not created.
	ns       string
	clusters []string
	agents   map[string]*localfleet.Agent

	operatorKubeconfig string
}

// newFleet returns once every agent is connected.
func newFleet(t testing.TB, s setup) *fleet {
	t.Helper()
	if s.Clusters == nil {
		s.Clusters = []string{"east"}
	}
	name := testcluster.UniqueName(t)
	f := &fleet{t: t, repo: gittest.New(t), ns: name + "-apps", clusters: s.Clusters, agents: map[string]*localfleet.Agent{}}
	f.commitFirst(s)
	config := localfleet.Config{
		Binary: binary(t), Dir: t.TempDir(), Repo: f.repo.Dir, Namespace: name,
		Replicas: s.Replicas, Relayed: !s.Unrelayed, PrincipalFlags: s.PrincipalFlags, AgentFlags: s.AgentFlags,
	}
	if s.Release != nil {
		config.Binary = s.Release.Binary
	}
	if s.Repo != nil {
		config.Repo = s.Repo(f.repo)
	}
	var workloads []*localcluster.Cluster
	config.Hub, workloads = apiServers(t, s, name)

	var err error
	f.Fleet, err = localfleet.New(f.ctx(), config)
	must(t, err)
	t.Cleanup(f.finish)
	for i, cluster := range s.Clusters {
		f.agents[cluster], err = f.AddAgent(f.ctx(), cluster, workloads[i])
		must(t, err)
	}
	if !s.Unstarted {
		f.start()
	}
	return f
}

func apiServers(t testing.TB, s setup, testName string) (hub *localcluster.Cluster, workloads []*localcluster.Cluster) {
	t.Helper()
	var starts errgroup.Group
	fetch := func(into **localcluster.Cluster, name string, prepare role, own bool) {
		if own {
			name = testName + "-" + name
		}
		starts.Go(func() (err error) {
			if *into, err = servers.get(name, prepare); err == nil && own {
				t.Cleanup((*into).Close)
			}
			return err
		})
	}
	if s.Release != nil {
		fetch(&hub, "hub", releasedHubRole(s.Release), true)
	} else {
		fetch(&hub, "hub", hubRole, s.OwnHub)
	}
	workloads = make([]*localcluster.Cluster, len(s.Clusters))
	for i := range workloads {
		if s.Controllers {
			fetch(&workloads[i], fmt.Sprint("controlled-", i), controlledRole, s.OwnClusters)
		} else {
			fetch(&workloads[i], fmt.Sprint("workload-", i), workloadRole, s.OwnClusters)
		}
	}
	must(t, starts.Wait())
	return hub, workloads
}

func (f *fleet) commitFirst(s setup) {
	f.t.Helper()
	if s.Example != "" {
		f.repo.CopyFrom(filepath.Join(devtool.Root, "examples", s.Example))
	} else if cmp.Or(s.Files["clusters.json"], s.Files["clusters.yaml"], s.Files["hubward.yaml"]) == "" {
		f.repo.Write(files{"clusters.yaml": strings.Join(s.Clusters, ": {}\n") + ": {}\n"})
	}
	f.commit(s.Files)
}

func (f *fleet) finish() {
	f.Close()
	for _, process := range f.Processes() {
		if log := process.Log(); strings.Contains(log, "\npanic: ") || strings.Contains(log, "\nfatal error: ") {
			f.t.Errorf("%s crashed:\n%s", process.Name, log)
		} else if f.t.Failed() {
			f.t.Logf("the end of %s's log:\n%s", process.Name, process.Tail(shownLogLines))
		}
	}
}

// ctx returns a context for one step of the test.
func (f *fleet) ctx() context.Context {
	ctx, cancel := context.WithTimeout(f.t.Context(), wait.Patience)
	f.t.Cleanup(cancel)
	return ctx
}

// start starts the principals, joins every cluster and waits until all are connected.
func (f *fleet) start() {
	f.t.Helper()
	f.startPrincipals()
	for _, cluster := range f.clusters {
		f.join(cluster)
	}
	f.waitConnected()
}

// startPrincipals starts the replicas that are not running.
func (f *fleet) startPrincipals() {
	f.t.Helper()
	must(f.t, f.StartPrincipals(f.ctx()))
}

// join starts a cluster's agent with a new join token.
func (f *fleet) join(cluster string) {
	f.t.Helper()
	must(f.t, f.Join(f.ctx(), f.agent(cluster)))
}

// startAgent starts an agent again, as it was.
func (f *fleet) startAgent(cluster string) {
	f.t.Helper()
	must(f.t, f.agent(cluster).Up(f.ctx()))
}

// principal returns the first replica.
func (f *fleet) principal() *localfleet.Principal { return f.Principals[0] }

func (f *fleet) agent(cluster string) *localfleet.Agent {
	f.t.Helper()
	if f.agents[cluster] == nil {
		f.t.Fatalf("the fleet has no cluster named %s", cluster)
	}
	return f.agents[cluster]
}

// commit writes files over the repo, commits, and returns the hash.
func (f *fleet) commit(content files) string {
	f.t.Helper()
	filled := files{}
	for path, text := range content {
		filled[path] = strings.ReplaceAll(text, "$NS", f.ns)
	}
	return f.repo.Commit(filled)
}
