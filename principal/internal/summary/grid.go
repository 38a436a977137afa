package summary

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var letters = map[v1alpha1.AppState]byte{
	v1alpha1.AppHealthy: 'h', v1alpha1.AppProgressing: 'g', v1alpha1.AppPending: 'p', v1alpha1.AppWaiting: 'w',
	v1alpha1.AppSuspended: 'S', v1alpha1.AppPinned: 'B',
	v1alpha1.AppManual: 'm', v1alpha1.AppDrifted: 'd', v1alpha1.AppDegraded: 'D', v1alpha1.AppFailed: 'F',
	v1alpha1.AppHeld: 'H', v1alpha1.AppRemoving: 'r', v1alpha1.AppUnknown: 'u',
}

// appName is the apps of one name, while a grid is gathered.
type appName struct {
	v1alpha1.GridColumn
	// cluster is the first of the count that have it.
	cluster string
	count   int
	column  int
}

type cell struct {
	app    *appName
	letter byte
	warned bool
	owner  owner
}

type owner struct{ appSet, project string }

// Grid summarises the fleet with a letter for each app.
func (f Fleet) Grid(filter *Filter, now time.Time) *v1alpha1.FleetGrid {
	names := map[string]*appName{}
	var rows [][]cell
	status := f.status(filter, now, func(cluster *Cluster) {
		row := make([]cell, len(cluster.All))
		for i := range cluster.All {
			app := &cluster.All[i]
			name := names[app.Name]
			if name == nil {
				name = &appName{GridColumn: v1alpha1.GridColumn{Name: app.Name, AppSet: app.AppSet, Project: app.Project}, cluster: cluster.Name}
				names[app.Name] = name
			}
			name.count++
			row[i] = cell{
				app: name, letter: letters[app.Verdict.State], owner: owner{app.AppSet, app.Project},
				warned: app.Warning != "",
			}
		}
		rows = append(rows, row)
		cluster.Retained, cluster.Keyring, cluster.Plans = nil, nil, slices.Clone(cluster.Plans)
		for i := range cluster.Plans {
			cluster.Plans[i].Objects = []v1alpha1.ObjectRef{}
		}
	})

	grid := &v1alpha1.FleetGrid{
		FleetStatus: *status, Columns: columns(names), Rows: make([]string, len(rows)),
		Legend: map[string]v1alpha1.AppState{}, Waves: f.gridWaves(status),
	}
	for i, row := range rows {
		grid.Rows[i] = encodeRow(row)
	}
	noteExceptions(grid.Columns, rows)
	for state, letter := range letters {
		grid.Legend[string(rune(letter))] = state
	}
	return grid
}

// columns gives each name its column. Apps named after their clusters, as Argo CD needs them to be, share
// one: they would otherwise make a diagonal as wide as the fleet.
func columns(names map[string]*appName) []v1alpha1.GridColumn {
	byPattern := map[string][]*appName{}
	for _, name := range names {
		if before, after, found := strings.Cut("-"+name.Name+"-", "-"+name.cluster+"-"); found && name.count == 1 {
			pattern := before + "-*-" + after
			pattern = pattern[1 : len(pattern)-1]
			byPattern[pattern] = append(byPattern[pattern], name)
		}
	}
	for pattern, alike := range byPattern {
		for _, name := range alike {
			if len(alike) > 1 && names[pattern] == nil {
				name.Name, name.PerCluster = pattern, true
			}
		}
	}

	all := []v1alpha1.GridColumn{}
	for _, name := range slices.SortedFunc(maps.Values(names), func(a, b *appName) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.cluster, b.cluster))
	}) {
		if len(all) == 0 || all[len(all)-1].Name != name.Name {
			all = append(all, name.GridColumn)
		}
		name.column = len(all) - 1
	}
	return all
}

// noteExceptions lists in each column the rows that its heading and their letters do not describe.
func noteExceptions(columns []v1alpha1.GridColumn, rows [][]cell) {
	type place struct {
		column int
		owner  owner
	}
	listed := map[place]int{}
	for row, cells := range rows {
		for _, cell := range cells {
			column := &columns[cell.app.column]
			if cell.warned {
				column.Warned = append(column.Warned, row)
			}
			if cell.owner == (owner{column.AppSet, column.Project}) {
				continue
			}
			key := place{cell.app.column, cell.owner}
			if _, found := listed[key]; !found {
				listed[key] = len(column.Others)
				column.Others = append(column.Others, v1alpha1.GridOwner{AppSet: cell.owner.appSet, Project: cell.owner.project})
			}
			other := &column.Others[listed[key]]
			other.Rows = append(other.Rows, row)
		}
	}
}

func encodeRow(row []cell) string {
	slices.SortFunc(row, func(a, b cell) int { return cmp.Compare(a.app.column, b.app.column) })
	encoded, next := make([]byte, 0, len(row)), 0
	for _, cell := range row {
		if skipped := cell.app.column - next; skipped > 0 {
			encoded = strconv.AppendInt(encoded, int64(skipped), 10)
		}
		encoded, next = append(encoded, cell.letter), cell.app.column+1
	}
	return string(encoded)
}

func (f Fleet) gridWaves(status *v1alpha1.FleetStatus) []v1alpha1.GridWaves {
	all := make([]v1alpha1.GridWaves, len(status.Rollouts))
	for i := range all {
		rollout := f.State.Rollout(status.Rollouts[i].AppSet)
		all[i] = v1alpha1.GridWaves{AppSet: rollout.AppSet, Of: make([]int, len(status.Clusters))}
		for _, wave := range rollout.Waves {
			all[i].Names = append(all[i].Names, wave.Name)
		}
		for row := range status.Clusters {
			wave, placed := rollout.WaveOf[status.Clusters[row].Name]
			if !placed {
				wave = -1
			}
			all[i].Of[row] = wave
		}
	}
	return all
}
