package changelog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Describe returns a commit that an evaluation has read, and its parents.
type Describe func(evaluate.Reading) (commit v1alpha1.Commit, parents []string)

// blamer finds which input changed an app. Mostly just one has moved. Where several have, it does not pick one on a guess.
type blamer struct {
	now      *basis
	describe Describe
	moves    map[*basis]*moves
	known    map[blameKey]int
	causes   []Cause
}

// moves are those from one basis to the present.
type moves struct {
	inputs.Moves
	// common are the repos that may concern any app.
	common    []evaluate.Reading
	described map[suspect]Cause
}

// blameKey is equal for apps that the same input must have changed.
type blameKey struct {
	since           *basis
	appSet, project string
	reads           *evaluate.ReadList
	// bundle is the first new one of an app with the same sources, once some chart has moved.
	bundle                 digest.Digest
	newFiles, otherSources bool
}

// suspect is an input that has moved: a repo from a commit, or something that has only a text.
type suspect struct {
	reading    evaluate.Reading
	from, text string
}

// of returns the index of an app's cause.
func (b *blamer) of(since *basis, was, now *evaluate.App) int {
	app, moved := cmp.Or(now, was), b.movesSince(since)
	key := blameKey{since: since, appSet: app.AppSet, project: app.Project, reads: app.Reads}
	if was != nil && now != nil {
		key.newFiles = !slices.Equal(was.Bundles, now.Bundles)
		key.otherSources = app.Reads != nil && !appspec.SameSources(was.Spec, now.Spec)
		if key.newFiles && len(moved.Charts) > 0 && appspec.SameSources(was.Spec, now.Spec) {
			if at := slices.IndexFunc(now.Bundles, func(bundle digest.Digest) bool { return !slices.Contains(was.Bundles, bundle) }); at >= 0 {
				key.bundle = now.Bundles[at]
			}
		}
	}
	index, known := b.known[key]
	if !known {
		cause := b.cause(moved, b.suspects(key, moved, app))
		if index = slices.Index(b.causes, cause); index < 0 {
			index, b.causes = len(b.causes), append(b.causes, cause)
		}
		b.known[key] = index
	}
	return index
}

func (b *blamer) movesSince(since *basis) *moves {
	if b.moves[since] == nil {
		found := &moves{Moves: inputs.MovesBetween(since.pins, b.now.pins), described: map[suspect]Cause{}}
		for _, reads := range []*evaluate.Reads{since.reads, b.now.reads} {
			for reader, list := range reads.By {
				if reader == (evaluate.Reader{Through: reader.Through}) {
					found.common = append(found.common, readingsOf(list, reader.Through)...)
				}
			}
		}
		b.moves[since] = found
	}
	return b.moves[since]
}

func readingsOf(reads []evaluate.Read, project string) (readings []evaluate.Reading) {
	for _, read := range reads {
		readings = append(readings, evaluate.Reading{Read: read, Project: project})
	}
	return readings
}

// movedRepos returns those that have a new commit. With appeared, it returns instead those that had none before.
func (b *blamer) movedRepos(since *basis, appeared bool, wanted ...[]evaluate.Reading) (found []suspect) {
	for _, one := range slices.Concat(wanted...) {
		was, _ := since.reads.Of(one.Read, one.Project)
		now, _ := b.now.reads.Of(one.Read, one.Project)
		known := slices.ContainsFunc(found, func(other suspect) bool { return other.reading.Commit == now.Commit })
		if !known && now.Commit != "" && now.Commit != was.Commit && appeared == (was.Commit == "") {
			found = append(found, suspect{reading: now, from: was.Commit})
		}
	}
	return found
}

func (b *blamer) suspects(key blameKey, moved *moves, app *evaluate.App) []suspect {
	if key.since.commit == "" {
		control, _ := b.now.reads.Of(evaluate.Read{}, "")
		return []suspect{{reading: control}}
	}
	documents := slices.Clip(moved.common)
	for _, reads := range []*evaluate.Reads{key.since.reads, b.now.reads} {
		if app.AppSet != "" {
			documents = append(documents, readingsOf(reads.By[evaluate.Reader{AppSet: app.AppSet}], app.Project)...)
		}
		documents = append(documents, readingsOf(reads.By[evaluate.Reader{Project: app.Project}], app.Project)...)
	}
	var files []evaluate.Reading
	if app.Reads != nil {
		files = readingsOf(app.Reads.All, app.Project)
	}
	if chart := newChart(key, moved, app); chart != "" {
		return []suspect{{text: chart}}
	}
	found := b.movedRepos(key.since, false, documents)
	if moved.Plugin && b.now.reads.AsksPlugin(app.AppSet) {
		found = append(found, suspect{text: "a plugin's answer"})
	}
	if moved.Forge && b.now.reads.AsksForge(app.AppSet) {
		found = append(found, suspect{text: "a forge's list of pull requests or repos"})
	}
	switch own := b.movedRepos(key.since, false, files); {
	case len(own) > 0 && (len(found) == 0 || key.newFiles && !key.otherSources && hasOneRepo(app)):
		return own
	case key.newFiles:
		found = append(found, slices.DeleteFunc(own, func(one suspect) bool {
			return slices.ContainsFunc(found, func(other suspect) bool { return other.reading.Commit == one.reading.Commit })
		})...)
	}
	if len(found) > 0 {
		return found
	}
	return append(b.movedRepos(key.since, true, files, documents), otherSuspects(key, moved)...)
}

// otherSuspects are the inputs of which it is not known which apps they concern.
func otherSuspects(key blameKey, moved *moves) (found []suspect) {
	if len(moved.Charts) > 0 && key.newFiles {
		found = append(found, suspect{text: "a new version of a chart"})
	}
	if moved.File && key.newFiles {
		found = append(found, suspect{text: "a remote file"})
	}
	if moved.Branches && !key.newFiles {
		found = append(found, suspect{text: "a change to a repo's branches"})
	}
	return found
}

// newChart names an app's chart if that is what has changed, and under the same range.
func newChart(key blameKey, moved *moves, app *evaluate.App) string {
	if key.bundle.IsZero() {
		return ""
	}
	spec := specOf(app)
	for i, source := range spec.App.Spec.AllSources() {
		if source.Chart == "" || slices.Index(spec.Sources[i].Bundles, key.bundle) != 0 {
			continue
		}
		text := "a new version of chart " + source.Chart
		if versions := slices.Compact(slices.Sorted(slices.Values(moved.Charts))); len(versions) == 1 {
			text = fmt.Sprintf("the new version %s of chart %s", versions[0], source.Chart)
		}
		return limit.OneLine(text, limit.HistoryTextBytes)
	}
	return ""
}

// hasOneRepo reports whether all of an app's files come from one repo.
func hasOneRepo(app *evaluate.App) bool {
	return len(specOf(app).Sources) == 1 && len(app.Reads.All) == 1
}

func specOf(app *evaluate.App) *appspec.Spec {
	spec, _ := appspec.Decode(app.Spec) // This build has encoded it.
	return cmp.Or(spec, new(appspec.Spec))
}

func (b *blamer) cause(moved *moves, suspects []suspect) Cause {
	if len(suspects) == 1 && suspects[0].text == "" {
		one := suspects[0]
		if _, known := moved.described[one]; !known {
			moved.described[one] = b.commit(one)
		}
		return moved.described[one]
	}
	var texts []string
	for _, one := range suspects {
		texts = append(texts, cmp.Or(one.text, "commit "+digest.ShortCommit(one.reading.Commit)))
	}
	slices.Sort(texts)
	return Cause{Text: limit.Clip(strings.Join(texts, " or "), limit.HistoryTextBytes)}
}

// commit says so where the commit did not come alone.
func (b *blamer) commit(one suspect) Cause {
	commit, parents := b.describe(one.reading)
	cause := Cause{Commit: &commit}
	if one.from != "" && !slices.Contains(parents, one.from) {
		cause.Text = "with whatever else came since " + digest.ShortCommit(one.from)
	}
	return cause
}
