package summary

import (
	"cmp"
	"slices"

	"github.com/hubward/hubward/internal/data/cause"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/verdict"
)

const (
	shownGroups = 100
	shownNames  = 10
)

// urgency is higher for a more pressing state, and 0 for any that needs no attention.
func urgency(state v1alpha1.AppState) int {
	if !(verdict.Verdict{State: state}).NeedsAttention() {
		return 0
	}
	states := v1alpha1.AppStates()
	return len(states) - slices.Index(states, state)
}

// causes sorts the apps that have something to say.
type causes struct{ failures, warnings, unfinished grouper }

func (c *causes) add(cluster string, app *App) {
	switch app.Verdict.State {
	case v1alpha1.AppProgressing, v1alpha1.AppWaiting, v1alpha1.AppRemoving:
		c.unfinished.add(cluster, app, app.Verdict.Message)
	default:
		if app.Verdict.NeedsAttention() {
			c.failures.add(cluster, app, app.Verdict.Message)
			return
		}
	}
	if app.Warning != "" {
		c.warnings.add(cluster, app, app.Warning)
	}
}

// grouper gathers apps by cause. Apps must be added cluster by cluster.
type grouper struct {
	said    map[sayingKey]*saying
	members []member
}

type sayingKey struct {
	state   v1alpha1.AppState
	message string
}

// saying is one message, word for word. Its cluster and its app are empty once several have said it, since a name
// in it is then not the speaker's own.
type saying struct {
	sayingKey
	cluster, app string
	group        *group
}

type member struct {
	cluster, app string
	saying       *saying
}

type group struct {
	v1alpha1.FailureGroup
	cause       cause.Cause
	apps        map[string]bool
	lastCluster string
}

func (g *grouper) add(cluster string, app *App, message string) {
	key := sayingKey{app.Verdict.State, message}
	said := g.said[key]
	if said == nil {
		if g.said == nil {
			g.said = map[sayingKey]*saying{}
		}
		said = &saying{sayingKey: key, cluster: cluster, app: app.Name}
		g.said[key] = said
	}
	if said.cluster != cluster {
		said.cluster = ""
	}
	if said.app != app.Name {
		said.app = ""
	}
	g.members = append(g.members, member{cluster, app.Name, said})
}

func (g *grouper) groups() []v1alpha1.FailureGroup {
	var inOrder []*group
	var its cause.Cause
	byCause := map[sayingKey]*group{}
	for _, member := range g.members {
		said := member.saying
		if said.group == nil {
			its = its[:0].WithMessage(said.message, said.cluster, said.app)
			key := sayingKey{said.state, its.Key()}
			if said.group = byCause[key]; said.group == nil {
				said.group = &group{FailureGroup: v1alpha1.FailureGroup{State: said.state}, cause: slices.Clone(its), apps: map[string]bool{}}
				byCause[key], inOrder = said.group, append(inOrder, said.group)
			}
			said.group.cause.Widen(its)
		}
		said.group.add(member)
	}
	slices.SortStableFunc(inOrder, func(a, b *group) int {
		return cmp.Or(cmp.Compare(urgency(b.State), urgency(a.State)), cmp.Compare(b.Count, a.Count))
	})
	groups := make([]v1alpha1.FailureGroup, min(len(inOrder), shownGroups))
	for i := range groups {
		groups[i] = inOrder[i].FailureGroup
		groups[i].Message = inOrder[i].cause.String()
	}
	return groups
}

func (g *group) add(m member) {
	g.Count++
	if !g.apps[m.app] {
		g.apps[m.app] = true
		if g.AppCount++; len(g.Apps) < shownNames {
			g.Apps = append(g.Apps, m.app)
		}
	}
	if g.lastCluster != m.cluster {
		g.lastCluster = m.cluster
		if g.ClusterCount++; len(g.Clusters) < shownNames {
			g.Clusters = append(g.Clusters, m.cluster)
		}
	}
}
