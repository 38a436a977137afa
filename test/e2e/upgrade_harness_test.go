//go:build upgrade

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/released"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func buildRelease(t *testing.T, release released.Release) *released.Build {
	t.Helper()
	build, err := release.Build(t.Context(), devtool.Root)
	must(t, err)
	return build
}

func fromEachRelease(t *testing.T, test func(*testing.T, *released.Build)) {
	t.Parallel()
	for _, release := range released.All() {
		t.Run(release.Version, func(t *testing.T) {
			t.Parallel()
			test(t, buildRelease(t, release))
		})
	}
}

// oldFleet is a fleet that an earlier release set up. Its commands are that release's until upgradeHub.
type oldFleet struct {
	*fleet
	release *released.Build
	// agentVersions has what each cluster's agent should say that it is.
	agentVersions map[string]string
}

func newOldFleet(t *testing.T, s setup) *oldFleet {
	t.Helper()
	f := &oldFleet{fleet: newFleet(t, s), release: s.Release, agentVersions: map[string]string{}}
	for _, cluster := range f.clusters {
		f.agentVersions[cluster] = s.Release.Version
	}
	return f
}

// oldCLI runs a command of the earlier release, as someone who has not upgraded theirs.
func (f *oldFleet) oldCLI(args ...string) outcome {
	f.t.Helper()
	return f.hubwardAt(f.release.Binary, args...)
}

// upgradeHub upgrades the CRDs and the command line, and no process.
func (f *oldFleet) upgradeHub() {
	f.t.Helper()
	must(f.t, f.Hub.InstallCRDs(f.ctx()))
	f.Binary = binary(f.t)
}

func (f *oldFleet) upgradePrincipal(replica *localfleet.Principal) {
	f.t.Helper()
	must(f.t, replica.Stop())
	replica.Path = binary(f.t)
	must(f.t, replica.Up(f.ctx()))
	must(f.t, replica.AwaitReady(f.ctx()))
}

func (f *oldFleet) upgradeAgent(cluster string) {
	f.t.Helper()
	must(f.t, f.agent(cluster).Stop())
	f.agent(cluster).Path = binary(f.t)
	f.agentVersions[cluster] = strings.Fields(f.hubwardAt(binary(f.t), "version").ok())[1]
	f.startAgent(cluster)
}

// waitVersionsListed waits until `hubward cluster list` shows each agent as connected, with its version.
func (f *oldFleet) waitVersionsListed() {
	f.t.Helper()
	wait.For(f.t, "the agents' versions to be listed", func() error {
		list := f.admin("cluster", "list").ok()
		for cluster, version := range f.agentVersions {
			if !regexp.MustCompile(`(?m)^` + cluster + ` +Connected .* ` + regexp.QuoteMeta(version) + ` `).MatchString(list) {
				return fmt.Errorf("%s is not at %s in:\n%s", cluster, version, list)
			}
		}
		return nil
	})
}

// readStatus returns all that `hubward status` knows, once it has heard from the agents that are now running.
func (f *oldFleet) readStatus() (status v1alpha1.FleetStatus, err error) {
	answer := f.hubward("status", "--apps", "-o", "json")
	if err := json.Unmarshal([]byte(answer.Stdout), &status); err != nil {
		return status, fmt.Errorf("%w: %s", err, answer.Stderr)
	}
	head := f.repo.Head()
	for _, cluster := range status.Clusters {
		if cluster.Connection != v1alpha1.ConnectionConnected || cluster.AgentVersion != f.agentVersions[cluster.Name] || cluster.Commit != head {
			return status, fmt.Errorf("%s is %s, with agent %q at commit %.7s of %.7s: %s",
				cluster.Name, cluster.Connection, cluster.AgentVersion, cluster.Commit, head, cluster.Message)
		}
	}
	return status, nil
}

// waitAppState waits until an app is in a state at the latest commit, with all the phrases in its message.
func (f *oldFleet) waitAppState(cluster, app string, state v1alpha1.AppState, phrases ...string) {
	f.t.Helper()
	wait.For(f.t, fmt.Sprintf("%s on %s to be %s", app, cluster, state), func() error {
		status, err := f.readStatus()
		if err != nil {
			return err
		}
		found := outlineOf(status).Apps[cluster+"/"+app]
		if found.State != state {
			return fmt.Errorf("it is %+v", found)
		}
		return contains(found.Message, phrases...)
	})
}

// waitOutline waits until the fleet's status passes a check at the latest commit, and returns its outline.
func (f *oldFleet) waitOutline(what string, check func(fleetOutline) bool) (outline fleetOutline) {
	f.t.Helper()
	wait.For(f.t, what, func() error {
		status, err := f.readStatus()
		if outline = outlineOf(status); err == nil && !check(outline) {
			return fmt.Errorf("the fleet is %+v", outline)
		}
		return err
	})
	return outline
}

func (f *oldFleet) waitRolloutPhase(appSet string, phase v1alpha1.RolloutPhase) {
	f.t.Helper()
	f.waitOutline(fmt.Sprintf("the rollout of %s to be %s", appSet, phase), func(now fleetOutline) bool { return now.Rollouts[appSet].Phase == phase })
}

// fleetOutline is what an upgrade must not change of the fleet's status. Apps and Plans are by CLUSTER/APP.
type fleetOutline struct {
	Apps     map[string]appOutline
	Plans    map[string]string
	Rollouts map[string]rolloutOutline
}

type appOutline struct {
	State v1alpha1.AppState
	// Message may be worded anew.
	Message string
	// Wanted and Applied are digests.
	Wanted, Applied string
}

type rolloutOutline struct {
	ID, Wave string
	Phase    v1alpha1.RolloutPhase
}

func outlineOf(status v1alpha1.FleetStatus) fleetOutline {
	outline := fleetOutline{map[string]appOutline{}, map[string]string{}, map[string]rolloutOutline{}}
	for _, cluster := range status.Clusters {
		for _, app := range cluster.Apps {
			entry := appOutline{State: app.State, Message: app.Message, Wanted: app.Wanted}
			if app.Reported != nil {
				entry.Applied = app.Reported.Applied
			}
			outline.Apps[cluster.Name+"/"+app.Name] = entry
		}
		for _, plan := range cluster.Plans {
			outline.Plans[cluster.Name+"/"+strings.Join(plan.Apps, ",")] = plan.ID
		}
	}
	for _, rollout := range status.Rollouts {
		outline.Rollouts[rollout.AppSet] = rolloutOutline{ID: rollout.ID, Wave: rollout.Wave, Phase: rollout.Phase}
	}
	return outline
}
