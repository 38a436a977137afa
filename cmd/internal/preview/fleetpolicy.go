package preview

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// fleetComparison finds the changes of policy that are in no app's spec. What a side could not read is not compared:
// it shows as a hold.
type fleetComparison struct {
	base, head Side
	selection  Selection
	extent     *extent
	found      *policyList
}

func (c *fleetComparison) run() error {
	c.clusters()
	c.holds()
	for _, name := range keysOfBoth(c.base.AppSets, c.head.AppSets) {
		if err := c.rollout(name); err != nil {
			return err
		}
	}
	return cmp.Or(c.settings(), c.projects())
}

func (c *fleetComparison) settings() error {
	var secrets mask.Secrets
	before, after := readSettings(c.base, &secrets), readSettings(c.head, &secrets)
	if before == nil || after == nil {
		return nil
	}
	fields, err := CompareFields(before, after, func() *mask.Secrets { return &secrets })
	if len(fields) > 0 {
		c.found.add(subject{KindSettings, Changed, "", controlrepo.ConfigFile + " changes"}, "", "", fields...)
	}
	return err
}

// readSettings adds the credentials of the URLs to the secrets. It gives nil for a file with an error, which evaluation reports.
func readSettings(side Side, secrets *mask.Secrets) *v1alpha1.ControlRepoSpec {
	config, err := (&controlrepo.Loader{Documents: new(document.Cache)}).Config(side.Control)
	if err != nil {
		return nil
	}
	urls := slices.Clone(config.RepoURLs)
	for _, file := range config.ClusterMap {
		urls = append(urls, file.RepoURL)
	}
	for _, text := range urls {
		if parsed, err := url.Parse(text); err == nil && parsed.Scheme != "ssh" {
			secrets.Add(parsed.User.String(), parsed.RawQuery)
		}
	}
	return &config.ControlRepoSpec
}

func (c *fleetComparison) clusters() {
	if c.base.MapUnknown || c.head.MapUnknown {
		return
	}
	for _, name := range keysOfBoth(c.base.Clusters, c.head.Clusters) {
		switch {
		case !c.concernsCluster(name):
		case c.base.Clusters[name] == nil:
			c.found.add(subject{KindCluster, Added, "", "new in the cluster map"}, "", name)
		case c.head.Clusters[name] == nil:
			c.found.add(subject{KindCluster, Removed, "", "no longer in the cluster map, so deleting the apps there waits for approval"}, "", name)
		}
	}
}

func (c *fleetComparison) concernsCluster(name string) bool {
	return c.selection.hasCluster(name) && (len(c.selection.Apps) == 0 || c.extent.occupied[name])
}

// rolloutOf is not known for an AppSet that may have lost it to an error.
func rolloutOf(fleet *evaluate.Result, appSet string) (spec *v1alpha1.Rollout, known bool) {
	set := fleet.AppSets[appSet]
	if set != nil && set.Rollout != nil {
		return set.Rollout, true
	}
	return nil, (set == nil || !set.Held) && !slices.ContainsFunc(fleet.Holds, func(hold event.Hold) bool {
		return hold.AppSet == appSet || hold.AppSet == "" && set == nil
	})
}

func (c *fleetComparison) rollout(appSet string) error {
	before, knownBefore := rolloutOf(c.base.Result, appSet)
	after, knownAfter := rolloutOf(c.head.Result, appSet)
	members := slices.Sorted(maps.Keys(c.extent.members[appSet]))
	if narrowed := len(c.selection.Apps)+len(c.selection.Clusters)+len(c.selection.Projects) > 0; !knownBefore || !knownAfter || narrowed && len(members) == 0 {
		return nil
	}
	type block = map[string]*v1alpha1.Rollout
	fields, err := CompareFields(block{"rollout": before}, block{"rollout": after}, func() *mask.Secrets { return new(mask.Secrets) })
	if len(fields) > 0 {
		action := actionOf(before != nil, after != nil)
		about := subject{KindRollout, action, appSet, "its rollout is " + string(action)}
		c.found.add(about, "", "", fields...)
		for _, cluster := range members {
			c.found.add(about, "", cluster, fields...)
		}
	}
	if after != nil && c.base.AppSets[appSet] != nil {
		c.waves(appSet, members)
	}
	return err
}

func (c *fleetComparison) waves(appSet string, members []string) {
	for _, cluster := range members {
		was, knownBefore := waveOf(c.base.Result, appSet, cluster)
		switch is, knownAfter := waveOf(c.head.Result, appSet, cluster); {
		case !knownBefore || !knownAfter || was == is:
		case was == "":
			c.found.add(subject{KindWave, Added, appSet, "put in wave " + is}, "", cluster)
		default:
			c.found.add(subject{KindWave, Changed, appSet, fmt.Sprintf("moved from wave %s to wave %s", was, is)}, "", cluster)
		}
	}
}

// waveOf is not known for a cluster that the map lacks, or whose entry has an error.
func waveOf(fleet *evaluate.Result, appSet, cluster string) (name string, known bool) {
	its, set := fleet.Clusters[cluster], fleet.AppSets[appSet]
	if its == nil || slices.ContainsFunc(its.Holds, func(hold event.Hold) bool { return hold.Covers("", "") }) {
		return "", false
	}
	if set.Rollout == nil {
		return "", true
	}
	return rollout.Waves(*set.Rollout)[set.Wave[cluster]].Name, true
}

func (c *fleetComparison) holds() {
	c.compareHolds("", c.base.Holds, c.head.Holds)
	for _, name := range slices.Sorted(maps.Keys(c.head.Clusters)) {
		if c.concernsCluster(name) {
			before := cmp.Or(c.base.Clusters[name], &evaluate.Cluster{})
			c.compareHolds(name, before.Holds, c.head.Clusters[name].Holds)
		}
	}
}

// compareHolds leaves out their reasons, which are among the problems.
func (c *fleetComparison) compareHolds(cluster string, before, after []event.Hold) {
	for _, one := range []struct {
		holds, others []event.Hold
		action        Action
		summary       string
	}{
		{after, before, Added, "held by an error, so that changes and nearby deletions wait"},
		{before, after, Removed, "no longer held"},
	} {
		others := map[appOfSet]bool{}
		for _, hold := range one.others {
			others[appOfSet{hold.AppSet, hold.App}] = true
		}
		for _, hold := range one.holds {
			about := subject{KindHold, one.action, hold.AppSet, one.summary}
			if hold.OnlyProject {
				about.summary = "apps of project " + hold.Project + " are " + about.summary
			} else if hold.App == "" && hold.AppSet == "" {
				about.summary = "apps are " + about.summary
			}
			if !others[appOfSet{hold.AppSet, hold.App}] && c.concernsHold(hold) {
				c.found.add(about, hold.App, cluster)
			}
		}
	}
}

func (c *fleetComparison) concernsHold(hold event.Hold) bool {
	if !c.selection.hasProject(hold.Project) {
		return false
	} else if hold.App != "" || len(c.selection.Apps) == 0 {
		return c.selection.hasApp(hold.App)
	}
	// An app that neither side has may be hidden by any hold.
	return hold.AppSet == "" || len(c.extent.members[hold.AppSet]) > 0 || len(c.extent.members) == 0
}
