package summary

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	shownGroups = 100
	shownNames  = 10
)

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
	if app.Reported != nil && len(app.Reported.Warnings) > 0 {
		c.warnings.add(cluster, app, app.Reported.Warnings[0])
	}
}

// grouper gathers apps by cause. Apps must be added cluster by cluster.
type grouper struct {
	byCause map[string]*group
	inOrder []*group
}

type group struct {
	v1alpha1.FailureGroup
	lastCluster string
}

func (g *grouper) add(cluster string, app *App, message string) {
	key := string(app.Verdict.State) + " " + cause(message, cluster, app.Name)
	found := g.byCause[key]
	if found == nil {
		if g.byCause == nil {
			g.byCause = map[string]*group{}
		}
		found = &group{FailureGroup: v1alpha1.FailureGroup{State: app.Verdict.State, Message: message}}
		g.byCause[key] = found
		g.inOrder = append(g.inOrder, found)
	}
	found.Count++
	if len(found.Apps) < shownNames && !slices.Contains(found.Apps, app.Name) {
		found.Apps = append(found.Apps, app.Name)
	}
	if found.lastCluster != cluster {
		found.lastCluster = cluster
		if found.ClusterCount++; len(found.Clusters) < shownNames {
			found.Clusters = append(found.Clusters, cluster)
		}
	}
}

// cause takes out of a message the words that differ from one place to the next: the cluster's name, the
// app's, and any with a digit, as addresses, counts and generated names have.
func cause(message, cluster, app string) string {
	words := strings.FieldsFunc(message, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool {
		return word == cluster || word == app || strings.HasPrefix(word, app+"-") || strings.ContainsFunc(word, unicode.IsDigit)
	}), " ")
}

func (g *grouper) groups() []v1alpha1.FailureGroup {
	slices.SortStableFunc(g.inOrder, func(a, b *group) int { return cmp.Compare(b.Count, a.Count) })
	groups := make([]v1alpha1.FailureGroup, min(len(g.inOrder), shownGroups))
	for i := range groups {
		groups[i] = g.inOrder[i].FailureGroup
	}
	return groups
}
