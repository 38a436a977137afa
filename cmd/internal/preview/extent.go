package preview

import "github.com/hubward/hubward/internal/evaluate"

type appOfSet struct{ appSet, app string }

// extent is where the selected apps are, on either side of a diff.
type extent struct {
	// copies counts an app's clusters, on the side that has more.
	copies map[appOfSet]int
	// members has each AppSet's clusters, and occupied those of any.
	members  map[string]map[string]bool
	occupied map[string]bool
}

func newExtent(selection Selection, sides ...*evaluate.Result) *extent {
	e := &extent{copies: map[appOfSet]int{}, members: map[string]map[string]bool{}, occupied: map[string]bool{}}
	for _, fleet := range sides {
		copies := map[appOfSet]int{}
		place := func(appSet, app, cluster string) {
			key := appOfSet{appSet, app}
			copies[key]++
			e.copies[key] = max(e.copies[key], copies[key])
			if e.members[appSet] == nil {
				e.members[appSet] = map[string]bool{}
			}
			e.members[appSet][cluster], e.occupied[cluster] = true, true
		}
		for _, app := range selection.In(fleet) {
			place(app.AppSet, app.Name, app.Cluster)
		}
		for name, cluster := range fleet.Clusters {
			for _, hold := range cluster.Holds {
				if hold.App != "" && selection.hasCluster(name) && selection.hasApp(hold.App) {
					place(hold.AppSet, hold.App, name)
				}
			}
		}
	}
	return e
}
