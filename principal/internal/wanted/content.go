package wanted

import (
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render/appspec"
)

// Content is one AppSet's share of an evaluation.
type Content struct {
	// ID is equal for equal apps on the same clusters.
	ID digest.Digest
	// Altered says that it was rebuilt, and did not come out as it was recorded. Only its apps' names are of use.
	Altered bool
	appSet  string
	shares  map[string]Share
	bundles map[digest.Digest][]byte
	// mapUnknown says that it has no clusters only because the map could not be read.
	mapUnknown bool
}

// Share is an AppSet's content on one cluster.
type Share struct {
	// Apps are sorted by name.
	Apps []*evaluate.App
	// Holds are those that keep some of the set's content unknown.
	Holds []event.Hold
}

// App returns the share's app of that name, or nil.
func (s Share) App(name string) *evaluate.App { return findApp(s.Apps, name) }

// Contents takes the named AppSets out of an evaluation, in one pass over it.
func Contents(result *evaluate.Result, appSets []string) map[string]*Content {
	contents := make(map[string]*Content, len(appSets))
	for _, name := range appSets {
		contents[name] = &Content{
			appSet: name, shares: make(map[string]Share, len(result.Clusters)), bundles: map[digest.Digest][]byte{}, mapUnknown: result.MapUnknown,
		}
	}
	if len(contents) == 0 {
		return contents
	}
	for _, cluster := range result.Clusters {
		for name, content := range contents {
			// A fleet-wide hold on everything is for a file that cannot be parsed, and a set that was found is not in it.
			holds := append(holdsOn(name, cluster.Holds, true), holdsOn(name, result.Holds, result.AppSets[name] == nil)...)
			content.shares[cluster.Name] = Share{Holds: holds}
		}
		for _, app := range cluster.Apps {
			if content := contents[app.AppSet]; content != nil {
				content.add(cluster.Name, app, result.Bundles)
			}
		}
	}
	clusters := slices.Sorted(maps.Keys(result.Clusters))
	for _, content := range contents {
		content.ID = content.hash(clusters)
	}
	return contents
}

// holdsOn picks the holds that name an AppSet and, if asked, those on everything.
func holdsOn(appSet string, holds []event.Hold, blanket bool) []event.Hold {
	var picked []event.Hold
	for _, hold := range holds {
		if hold.AppSet == appSet || blanket && hold.Covers("", "") {
			picked = append(picked, hold)
		}
	}
	return picked
}

func (c *Content) add(cluster string, app *evaluate.App, bundles map[digest.Digest][]byte) {
	share := c.shares[cluster]
	share.Apps = append(share.Apps, app)
	c.shares[cluster] = share
	for _, name := range app.Bundles {
		c.bundles[name] = bundles[name]
	}
}

func (c *Content) hash(clusters []string) (id digest.Digest) {
	hash := sha256.New()
	for _, cluster := range clusters {
		// A spec names its cluster and its app, so the digests say it all.
		for _, app := range c.shares[cluster].Apps {
			hash.Write(app.Digest[:])
		}
	}
	hash.Sum(id[:0])
	return id
}

// Share returns the content on one cluster, if that was in the map. The content may be nil.
func (c *Content) Share(cluster string) (Share, bool) {
	if c == nil {
		return Share{}, false
	}
	share, found := c.shares[cluster]
	return share, found
}

// Extend adds the shares that more has for clusters which this content lacks. It returns a copy with the same ID.
func (c *Content) Extend(more *Content) *Content {
	extended := *c
	extended.shares, extended.bundles = maps.Clone(more.shares), maps.Clone(more.bundles)
	maps.Copy(extended.shares, c.shares)
	maps.Copy(extended.bundles, c.bundles)
	return &extended
}

// Overlap is what two contents have in common on some cluster.
type Overlap struct{ App, Namespace bool }

// Overlap compares content with others, any of which may be nil.
func (c *Content) Overlap(others ...*Content) (overlap Overlap) {
	for _, other := range others {
		for cluster, share := range c.shares {
			theirs, _ := other.Share(cluster)
			namespaces := make(map[string]bool, len(theirs.Apps))
			for _, app := range theirs.Apps {
				namespaces[app.Namespace] = true
			}
			for _, app := range share.Apps {
				overlap.App = overlap.App || findApp(theirs.Apps, app.Name) != nil
				overlap.Namespace = overlap.Namespace || namespaces[app.Namespace]
			}
		}
	}
	return overlap
}

// MovesIn reports whether an evaluation has one of the content's apps, with the same content ID, under another AppSet or none.
// The content may be nil.
func (c *Content) MovesIn(result *evaluate.Result) bool {
	for name, cluster := range result.Clusters {
		share, _ := c.Share(name)
		for _, app := range share.Apps {
			if now := findApp(cluster.Apps, app.Name); now != nil && now.AppSet != app.AppSet && now.ContentID() == app.ContentID() {
				return true
			}
		}
	}
	return false
}

// Empty reports whether no app of the content is known. The content may be nil.
func (c *Content) Empty() bool {
	if c != nil {
		for _, share := range c.shares {
			if len(share.Apps) > 0 {
				return false
			}
		}
	}
	return true
}

// Difference is how content differs from earlier content, on the clusters that both know.
type Difference struct {
	// Changed: an app is new, different or gone.
	Changed bool
	// Obscured: an app that was known is now held.
	Obscured bool
}

// Since compares content with earlier content. A cluster that joins or leaves the map is no change, nor is
// the AppSet's own name.
func (c *Content) Since(earlier *Content) (difference Difference) {
	difference.Changed = earlier.mapUnknown || earlier.Altered
	for cluster, share := range c.shares {
		if before, found := earlier.shares[cluster]; found {
			here := share.since(before, c.appSet)
			difference.Changed = difference.Changed || here.Changed
			difference.Obscured = difference.Obscured || here.Obscured
		}
	}
	return difference
}

func (s Share) since(earlier Share, appSet string) (difference Difference) {
	for _, app := range s.Apps {
		if before := findApp(earlier.Apps, app.Name); before == nil || !sameApp(before, app) {
			difference.Changed = true
		}
	}
	for _, app := range earlier.Apps {
		switch {
		case findApp(s.Apps, app.Name) != nil:
		case findHold(s.Holds, app.Name, appSet) != nil:
			difference.Obscured = true
		default:
			difference.Changed = true
		}
	}
	return difference
}

func sameApp(a, b *evaluate.App) bool {
	return a.Digest == b.Digest || a.AppSet != b.AppSet && appspec.DifferOnlyInAppSet(a.Spec, b.Spec)
}
