package publish

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// bornBlank has, by name, the blank files that are not known ever to have had content. It is nil until an evaluation
// has shown which those are.
type bornBlank map[string]source.File

// newBornBlank returns those of an evaluation of which the emptied files are known.
func newBornBlank(result *evaluate.Result, emptied []string) bornBlank {
	born := bornBlank{}
	for _, file := range result.BlankFiles() {
		if _, was := slices.BinarySearch(emptied, file.String()); !was {
			born[file.String()] = file
		}
	}
	return born
}

// emptied returns the names of an evaluation's blank files that have had content, and of those that are cut off.
// A blank one that was there at the last release counts, even if it was blank by then: a mistake elsewhere may have
// kept it from being read.
func (l *leader) emptied(ctx context.Context, round *inputs.Round, result *evaluate.Result) (names []string) {
	if l.born == nil {
		l.born = newBornBlank(result, l.stored.Emptied)
	}
	var last *inputs.Round
	replay := sync.OnceValue(func() (err error) {
		last, err = l.Inputs.Replay(ctx, l.stored.Inputs[l.stored.Pins])
		return err
	})
	isNew := func(file source.File) bool {
		if slices.Contains(l.stored.Emptied, file.String()) || replay() != nil {
			return false
		}
		_, err := read(ctx, last, file)
		return errors.Is(err, fs.ErrNotExist)
	}
	born := bornBlank{}
	for _, file := range result.BlankFiles() {
		if _, known := l.born[file.String()]; known || isNew(file) {
			born[file.String()] = file
		} else {
			names = append(names, file.String())
		}
	}
	for _, file := range result.UnendedFiles() {
		if replay() == nil && l.isCutOff(ctx, last, round, file) {
			names = append(names, file.String())
		}
	}
	slices.Sort(names)
	if last != nil {
		last.Close()
	}
	// A file that a passing mistake has kept from being read is still the same.
	for name, file := range l.born {
		if _, kept := born[name]; !kept && file.RepoURL == "" && file.Revision == "" {
			if content, err := read(ctx, round, file); err == nil && document.IsBlank(content) {
				born[name] = file
			}
		}
	}
	l.born = born
	return names
}

// doubtBlankFiles takes every blank file for emptied, since the hub has lost what would tell.
func (l *leader) doubtBlankFiles(next *wanted.State) {
	names := slices.Clone(next.Release.Emptied)
	for _, file := range next.Result.BlankFiles() {
		names = append(names, file.String())
	}
	slices.Sort(names)
	next.Release.Emptied, l.born = slices.Compact(names), bornBlank{}
}

// recallBlankFiles learns from a restored release which files were blank then. Any other is in doubt.
func (l *leader) recallBlankFiles(ctx context.Context) {
	l.born = bornBlank{}
	if result, err := l.replay(ctx, l.evaluator, l.stored.Inputs[l.stored.Pins], l.Options); err == nil {
		l.born = newBornBlank(result, l.stored.Emptied)
	}
}

// isCutOff reports whether a file has lost its end since the last release, or had lost it by then and is still the same.
func (l *leader) isCutOff(ctx context.Context, last, round *inputs.Round, file source.File) bool {
	if id := contentID(ctx, round, file); id != "" && id == contentID(ctx, last, file) {
		return slices.Contains(l.stored.Emptied, file.String())
	}
	before, err := read(ctx, last, file)
	if err != nil {
		return false
	}
	now, err := read(ctx, round, file)
	return err == nil && document.IsCutOff(before, now)
}

// contentID is empty for a file that cannot be found.
func contentID(ctx context.Context, round *inputs.Round, file source.File) string {
	tree, err := round.Repo(source.WithProject(ctx, file.Project), file.RepoURL, file.Revision)
	if err != nil {
		return ""
	}
	entry, _ := tree.Stat(file.Path)
	return entry.ID
}

func read(ctx context.Context, round *inputs.Round, file source.File) ([]byte, error) {
	tree, err := round.Repo(source.WithProject(ctx, file.Project), file.RepoURL, file.Revision)
	if err != nil {
		return nil, err
	}
	return tree.ReadFile(file.Path)
}
