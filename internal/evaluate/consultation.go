package evaluate

import (
	"context"
	"slices"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// consultation is what an app asked about the files of one source, so that a later evaluation can ask again.
type consultation struct {
	repoURL, revision, path, chart string
	rules                          bundle.Rules
	// reachable is false for a source that the evaluation does not fetch.
	reachable bool
	asked     []question
}

type question struct {
	about subject
	name  string
	// answer is the zero hash for what is absent.
	answer values.Hash
}

type subject uint8

const (
	aFile subject = iota
	aPattern
	theRevision
)

func newConsultation(finder *fileFinder, one v1alpha1.Source, rules bundle.Rules) *consultation {
	c := &consultation{repoURL: one.RepoURL, revision: one.TargetRevision, path: one.Path, chart: one.Chart, rules: rules}
	if c.chart == "" {
		c.revision = source.TagsFirst(one.TagPrefix, c.revision)
	}
	_, c.reachable = c.source(finder)
	return c
}

func (c *consultation) source(finder *fileFinder) (one v1alpha1.Source, reachable bool) {
	one = v1alpha1.Source{RepoURL: c.repoURL, TargetRevision: c.revision, Path: c.path, Chart: c.chart}
	if one.Chart == "" {
		one.RepoURL, one.TargetRevision = finder.inputs.canonical(one.RepoURL, one.TargetRevision)
	}
	return one, !finder.localOnly || one.RepoURL == "" && one.TargetRevision == ""
}

func (c *consultation) ask(ctx context.Context, finder *fileFinder, about subject, name string) (answer []byte, found bool, err error) {
	one, _ := c.source(finder)
	if err := finder.checkControlScope(source.ProjectOf(ctx), []v1alpha1.Source{one}); err != nil {
		return nil, false, err
	}
	switch ctx = finder.sharing(ctx); {
	case about == aFile:
		return finder.packer.ReadFromSource(ctx, one, name, c.rules)
	case about == aPattern:
		found, err = finder.packer.SourceHas(ctx, one, name)
		return nil, found, err
	case one.Chart != "":
		chart, err := finder.inputs.Chart(ctx, source.ChartRef{RepoURL: one.RepoURL, Name: one.Chart, Version: one.TargetRevision})
		if err != nil {
			return nil, false, err
		}
		return []byte(chart.Version), true, nil
	}
	tree, err := finder.inputs.Repo(ctx, one.RepoURL, one.TargetRevision)
	if err != nil {
		return nil, false, err
	}
	return []byte(tree.Commit()), true, nil
}

func hashOfAnswer(answer []byte, found bool) values.Hash {
	if !found {
		return values.Hash{}
	}
	return values.HashOf(string(answer))
}

func (c *consultation) stands(ctx context.Context, finder *fileFinder) bool {
	_, reachable := c.source(finder)
	return reachable == c.reachable && !slices.ContainsFunc(c.asked, func(earlier question) bool {
		answer, found, err := c.ask(ctx, finder, earlier.about, earlier.name)
		return err != nil || hashOfAnswer(answer, found) != earlier.answer
	})
}

// consulting is the controlrepo.SourceFiles that fills a consultation.
type consulting struct {
	ctx    context.Context
	finder *fileFinder
	notes  *consultation
}

func (c consulting) ask(about subject, name string) ([]byte, bool, error) {
	answer, found, err := c.notes.ask(c.ctx, c.finder, about, name)
	c.notes.asked = append(c.notes.asked, question{about, name, hashOfAnswer(answer, found)})
	return answer, found, err
}

func (c consulting) Read(name string) ([]byte, bool, error) { return c.ask(aFile, name) }

func (c consulting) Has(glob string) (bool, error) {
	_, found, err := c.ask(aPattern, glob)
	return found, err
}

func (c consulting) Revision() (string, error) {
	revision, _, err := c.ask(theRevision, "")
	return string(revision), err
}
