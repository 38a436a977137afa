package evaluate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
)

// doubts are what an evaluation had to take at its word, though it looks like a slip. A deletion that comes with a new
// one waits for approval.
type doubts struct {
	// blank has every blank or unended file that was read, by name.
	blank map[string]*blankFile
	// nearMisses are by cluster, or under "" for all, and then by AppSet.
	nearMisses map[string]map[string][]string
}

type blankFile struct {
	source.File
	// readers are the AppSets whose apps it may decide, by cluster. An empty name stands for all. A file of an app's own
	// source has none.
	readers map[string][]string
}

func (d *doubts) addBlank(file source.File) *blankFile {
	if d.blank == nil {
		d.blank = map[string]*blankFile{}
	}
	name := file.String()
	if d.blank[name] == nil {
		d.blank[name] = &blankFile{File: file, readers: map[string][]string{}}
	} else if known := &d.blank[name].File; known.Unended && !file.Unended {
		// A name may be read at two revisions, and blank is the worse.
		*known = file
	}
	return d.blank[name]
}

func (f *blankFile) readBy(appSet, cluster string) {
	if !slices.Contains(f.readers[cluster], appSet) {
		f.readers[cluster] = append(f.readers[cluster], appSet)
	}
}

func (d *doubts) addNearMisses(appSet, cluster string, reasons ...string) {
	if d.nearMisses == nil {
		d.nearMisses = map[string]map[string][]string{}
	}
	if d.nearMisses[cluster] == nil {
		d.nearMisses[cluster] = map[string][]string{}
	}
	d.nearMisses[cluster][appSet] = append(d.nearMisses[cluster][appSet], reasons...)
}

// merge takes in the doubts of one AppSet.
func (d *doubts) merge(other *doubts) {
	for _, file := range other.blank {
		merged := d.addBlank(file.File)
		for cluster, sets := range file.readers {
			merged.readers[cluster] = append(merged.readers[cluster], sets...)
		}
	}
	for cluster, sets := range other.nearMisses {
		for appSet, reasons := range sets {
			slices.Sort(reasons)
			d.addNearMisses(appSet, cluster, abridged(slices.Compact(reasons))...)
		}
	}
}

// noteBlank takes in the blank files that an app was made from.
func (o *setOutcome) noteBlank(made *resolved) {
	for _, file := range made.files.blank {
		o.doubts.addBlank(file)
	}
	for _, file := range made.layers {
		if file.Blank || file.Unended {
			o.doubts.addBlank(source.File{RepoURL: o.set.Home.RepoURL, Revision: o.set.Home.Revision, Project: ownerOf(o.set), Path: file.Path, Unended: file.Unended}).readBy(o.set.Name, made.cluster)
		}
	}
}

// BlankFiles returns every blank file that was read, in order of name.
func (r *Result) BlankFiles() []source.File { return r.doubts.files(false) }

// UnendedFiles is BlankFiles for the files that end in the middle of a line. One that has been cut off counts as emptied.
func (r *Result) UnendedFiles() []source.File { return r.doubts.files(true) }

func (d *doubts) files(unended bool) (files []source.File) {
	for _, name := range slices.Sorted(maps.Keys(d.blank)) {
		if file := d.blank[name].File; file.Unended == unended {
			files = append(files, file)
		}
	}
	return files
}

// NearMisses describes, for each AppSet, the near misses of its selectors that may concern a cluster.
func (r *Result) NearMisses(cluster string) (bySet map[string][]string) {
	for _, sets := range []map[string][]string{r.doubts.nearMisses[""], r.doubts.nearMisses[cluster]} {
		for appSet, reasons := range sets {
			bySet = withDoubts(bySet, appSet, reasons...)
		}
	}
	return bySet
}

// Emptied describes, for each AppSet, those of the named blank files that it reads for a cluster.
func (r *Result) Emptied(cluster string, names []string) (bySet map[string][]string) {
	for _, name := range names {
		file := r.doubts.blank[name]
		if file == nil {
			continue
		}
		sets := slices.Concat(file.readers[""], file.readers[cluster])
		if slices.Contains(sets, "") {
			sets = slices.Collect(maps.Keys(r.AppSets))
		}
		slices.Sort(sets)
		for _, appSet := range slices.Compact(sets) {
			bySet = withDoubts(bySet, appSet, whatBecameOf(file.File))
		}
	}
	for appSet, reasons := range bySet {
		bySet[appSet] = abridged(reasons)
	}
	return bySet
}

// Emptied describes those of the named blank files, which are sorted, that are in the app's sources.
func (a *App) Emptied(names []string) (reasons []string) {
	for _, file := range a.Blank {
		if _, named := slices.BinarySearch(names, file.String()); named {
			reasons = append(reasons, whatBecameOf(file))
		}
	}
	return abridged(reasons)
}

func whatBecameOf(file source.File) string {
	if file.Unended {
		return file.String() + " has been cut off in the middle of a line"
	}
	return file.String() + " is now blank"
}

func withDoubts(bySet map[string][]string, appSet string, reasons ...string) map[string][]string {
	if bySet == nil {
		bySet = map[string][]string{}
	}
	bySet[appSet] = append(bySet[appSet], reasons...)
	return bySet
}

// abridged bounds a list of doubts. The last stands for the rest, and changes with any of them.
func abridged(reasons []string) []string {
	if len(reasons) <= limit.PlanReasons {
		return reasons
	}
	kept, rest := reasons[:limit.PlanReasons-1], reasons[limit.PlanReasons-1:]
	return append(slices.Clip(kept), fmt.Sprintf("%s, and %d more of the kind (%s)", rest[0], len(rest)-1, digest.Of([]byte(strings.Join(rest, "\n"))).Short()))
}
