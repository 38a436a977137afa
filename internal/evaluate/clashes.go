package evaluate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// owned is an app, and the team whose documents give it. That is empty for the platform.
type owned struct {
	childName
	owner string
}

// winnerAmong chooses between the owners that want one name: the platform, or else the one team that had it.
// If none is known to have, a team that checks its own project is taken to, so that another's mistake does not stop it.
func (f *fleet) winnerAmong(owners []string, had func(owner string) bool) (winner string, found bool) {
	if len(owners) == 1 {
		return owners[0], true
	} else if slices.Contains(owners, "") {
		return "", true
	}
	if !slices.ContainsFunc(owners, had) {
		had = f.isChecked
	}
	owners = slices.DeleteFunc(slices.Clone(owners), func(owner string) bool { return !had(owner) })
	if len(owners) != 1 {
		return "", false
	}
	return owners[0], true
}

// isChecked reports whether the evaluation is for a team's own project.
func (f *fleet) isChecked(owner string) bool {
	return owner != "" && slices.Contains(f.opts.Projects, owner)
}

// What comes of a name that two teams want.
const (
	keptByEarlier = "; the hub keeps it for the earlier owner, which is taken to be this one"
	keptByNeither = "; the hub keeps it for the earlier owner, but none is known, so this one is left out"
)

// contenders has the owners that want each name.
type contenders map[string][]string

func (c contenders) add(name, owner string) {
	if name != "" && !slices.Contains(c[name], owner) {
		c[name] = append(c[name], owner)
	}
}

// rival names whom an owner has lost to, or else another that wants the name.
func (c contenders) rival(name, owner, winner string, found bool) string {
	if !found || winner == owner {
		winner = slices.Min(slices.DeleteFunc(slices.Clone(c[name]), func(other string) bool { return other == owner }))
	}
	return describeOwner(winner)
}

// settleSetNames leaves out each team's AppSet whose name is another's. Holds, rollouts and the deletion guard go by that name.
func (f *fleet) settleSetNames(platform *controlrepo.Documents) {
	wanted := contenders{}
	sets := slices.Clone(platform.Sets)
	for _, t := range f.teams {
		sets = append(sets, t.documents.Sets...)
	}
	for _, set := range sets {
		wanted.add(set.Name, ownerOf(set))
	}
	for owner, had := range f.tenure.Owners {
		if t := f.teamsByName[owner]; t == nil && f.platformUnknown || t != nil && t.unknown.Kind != "" {
			for _, name := range had.Sets {
				wanted.add(name, owner)
			}
		}
	}
	for _, t := range f.teams {
		t.documents.Sets = slices.DeleteFunc(t.documents.Sets, func(set *controlrepo.AppSet) bool {
			if len(wanted[set.Name]) <= 1 {
				return false
			}
			f.tenure.consulted = true
			winner, found := f.winnerAmong(wanted[set.Name], func(owner string) bool {
				return f.tenure.Owners[owner] != nil && slices.Contains(f.tenure.Owners[owner].Sets, set.Name)
			})
			f.reportSetClash(t, set, wanted.rival(set.Name, t.Name, winner, found), winner, found)
			return winner != t.Name
		})
	}
}

func (f *fleet) reportSetClash(t *team, set *controlrepo.AppSet, rival, winner string, found bool) {
	const both = "this AppSet and one of %s both want the name %s%s"
	switch file, line := set.Node.File, set.Node.LineOf("metadata", "name"); {
	case !found:
		f.report(t, document.Errorf(file, line, both, rival, set.Name, keptByNeither))
	case winner != t.Name:
		f.report(t, document.Errorf(file, line, "the name %s is taken by an AppSet of %s, so this one is left out", set.Name, rival))
	case f.isChecked(t.Name):
		f.report(t, document.Warningf(file, line, both, rival, set.Name, keptByEarlier))
	}
}

// pastApps has, for each cluster and name, the app that the last evaluation had there.
func (t *tenure) pastApps() map[string]map[string]owned {
	past := map[string]map[string]owned{}
	for _, owner := range slices.Sorted(maps.Keys(t.Owners)) {
		for name, clusters := range t.Owners[owner].Apps {
			for _, cluster := range clusters {
				if past[cluster] == nil {
					past[cluster] = map[string]owned{}
				}
				past[cluster][name.App] = owned{name, owner}
			}
		}
	}
	return past
}

// contendersOn finds who wants each name on a cluster. An owner whose app is held, by whichever hold, still does.
func (f *fleet) contendersOn(cluster *Cluster, placed []placement) contenders {
	wanted := contenders{}
	for _, one := range placed {
		wanted.add(one.app.Name, ownerOf(one.set))
	}
	for _, hold := range cluster.Holds {
		wanted.add(hold.App, "")
	}
	for _, hold := range f.teamHolds[cluster.Name] {
		wanted.add(hold.App, hold.Project)
	}
	for name, owners := range wanted {
		was, known := f.past[cluster.Name][name]
		if !known || slices.Contains(owners, was.owner) {
			continue
		}
		holds := slices.Concat(cluster.Holds, f.result.Holds, f.strays)
		if t := f.teamsByName[was.owner]; t != nil {
			holds = slices.DeleteFunc(slices.Concat(f.teamHolds[cluster.Name], f.missing[cluster.Name]), func(hold event.Hold) bool { return hold.Project != t.Name })
		}
		if slices.ContainsFunc(holds, func(hold event.Hold) bool { return hold.Covers(name, was.AppSet) }) {
			wanted.add(name, was.owner)
		}
	}
	return wanted
}

// settleAppNames leaves out each team's app whose name is another's, and gives the cluster those of the teams' holds
// that stop nobody else's app.
func (f *fleet) settleAppNames(cluster *Cluster, placed []placement) []placement {
	wanted := f.contendersOn(cluster, placed)
	decide := func(name string) (winner string, found bool) {
		f.tenure.consulted = f.tenure.consulted || len(wanted[name]) > 1
		return f.winnerAmong(wanted[name], func(owner string) bool { return f.past[cluster.Name][name].owner == owner })
	}
	for _, hold := range f.teamHolds[cluster.Name] {
		if winner, found := decide(hold.App); !found || winner == hold.Project {
			cluster.Holds = append(cluster.Holds, hold)
		}
	}
	slices.SortFunc(f.missing[cluster.Name], func(a, b event.Hold) int { return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.AppSet, b.AppSet)) })
	for _, hold := range f.missing[cluster.Name] {
		// The team may have found the app since, in a file that can be read.
		if winner, _ := decide(hold.App); wanted[hold.App] == nil || winner == hold.Project && !slices.ContainsFunc(placed, func(one placement) bool {
			return one.app.Name == hold.App && ownerOf(one.set) == winner
		}) {
			cluster.Holds = append(cluster.Holds, hold)
		}
	}
	return slices.DeleteFunc(placed, func(one placement) bool {
		name, owner := one.app.Name, ownerOf(one.set)
		winner, found := decide(name)
		if len(wanted[name]) > 1 {
			f.reportAppClash(cluster, one, wanted.rival(name, owner, winner, found), winner, found)
		}
		return !found || winner != owner
	})
}

// reportAppClash holds the name only if nobody has won it.
func (f *fleet) reportAppClash(cluster *Cluster, one placement, rival, winner string, found bool) {
	both := fmt.Sprintf("this app and one of %s both want the name %s on cluster %s", rival, one.app.Name, cluster.Name)
	switch owner := ownerOf(one.set); {
	case !found:
		f.refuse(cluster, one, nameField, both+keptByNeither)
	case winner != owner:
		_ = f.blame(cluster, one, nameField, fmt.Sprintf("the name %s is taken on cluster %s by an app of %s, so this one is left out", one.app.Name, cluster.Name, rival))
	case f.isChecked(owner):
		_ = f.remark(v1alpha1.SeverityWarning, cluster, one, nameField, both+keptByEarlier)
	}
}

// refuseNewcomers keeps a cluster within its limit by leaving out the teams' new apps, of the team with the most first.
// Only then are the apps that a team already had held, and the platform's never for a team's sake.
func (f *fleet) refuseNewcomers(cluster *Cluster, placed []placement) []placement {
	total := len(placed)
	for _, sparesOld := range []bool{true, false} {
		goes := func(one placement) bool {
			return one.set.Team != nil && (!sparesOld || f.past[cluster.Name][one.app.Name].owner != one.set.Team.Name)
		}
		counts := map[string]int{}
		for _, one := range placed {
			if goes(one) {
				counts[one.set.Team.Name]++
			}
		}
		for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
			if len(placed) <= limit.AppsPerCluster {
				return placed
			}
			f.tenure.consulted = true
			t := f.teamsByName[name]
			problem := t.Node.Errorf("with the apps of Project %s the cluster would have %d, which is over the limit of %d", name, total, limit.AppsPerCluster)
			problem.Project = name
			f.problems.add(concerning(problem, "", identity{cluster: cluster.Name}, nil))
			cluster.Holds = append(cluster.Holds, event.Hold{Kind: event.HoldError, Project: name, OnlyProject: true, Permit: t.Team.Permit, Reason: problem.Error()})
			placed = slices.DeleteFunc(placed, func(one placement) bool { return ownerOf(one.set) == name && goes(one) })
		}
	}
	return placed
}
