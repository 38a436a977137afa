package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// wantedChart is the chart of an Inflation. It is found anew in each round, as it may change while the kustomization does not.
type wantedChart struct {
	// File and Line are as in Inflation.
	File string
	Line int
	// Home is the directory that has the chart if the repo does, or empty if that would be outside it. Ref is for when it does not.
	Home string
	Ref  source.ChartRef
	// Reads are the patterns that the values pass to .Files, and ValueFiles the paths of the repo's files among those values.
	Reads, ValueFiles []string
	// ValuesInChart is the valuesFile, by path within the chart, if it comes with the chart.
	ValuesInChart string
}

// inflatedPart says what a part is to the appspec.Chart that it belongs to.
type inflatedPart struct {
	// isValues marks the chart's valuesFile, which follows the chart.
	isValues bool
	dir      string
}

// as returns a marked copy, since the same part may serve another app as its source.
func (p *part) as(mark inflatedPart) *part {
	marked := *p
	marked.inflated = &mark
	return &marked
}

func (p *part) listIn(packed *appspec.Source) {
	switch {
	case p.inflated == nil:
		packed.Bundles = append(packed.Bundles, p.Digest)
	case p.inflated.isValues:
		packed.Charts[len(packed.Charts)-1].Values = p.Digest
	default:
		packed.Charts = append(packed.Charts, appspec.Chart{Bundle: p.Digest, Dir: p.inflated.dir})
	}
}

// packCharts returns the parts of the charts that a kustomization inflates.
func (r *Round) packCharts(ctx context.Context, from place, wants []wantedChart, confined bool) ([]*part, error) {
	var parts []*part
	// Every chart is asked for, even after one turns out to be on its way, so that they arrive together.
	var pending error
	for _, wanted := range wants {
		made, err := r.packChart(ctx, from, wanted, confined)
		switch {
		case errors.Is(err, source.ErrNotFetched):
			made = []*part{{Incomplete: true}}
		case errors.Is(err, source.ErrPending):
			pending = err
		case err != nil:
			return nil, locate(err, wanted.File, wanted.Line, fmt.Sprintf("chart %q", wanted.Ref.Name))
		}
		parts = append(parts, made...)
	}
	return parts, pending
}

func (r *Round) packChart(ctx context.Context, from place, wanted wantedChart, confined bool) ([]*part, error) {
	from, dir, err := r.findChart(ctx, from, wanted)
	if err != nil {
		return nil, err
	}
	what := task{Area: AreaChart, Path: path.Clean(dir), Reads: slices.Clone(wanted.Reads), Confined: confined}
	own, written := ownFiles{paths: slices.Clone(wanted.ValueFiles)}, &v1alpha1.Helm{}
	for _, file := range wanted.ValueFiles {
		if inChart, isBelow := strings.CutPrefix(file, dir+"/"); isBelow && dir != "" {
			written.ValueFiles, own.targets = append(written.ValueFiles, inChart), append(own.targets, from.target(file))
		}
	}
	var values []*part
	if wanted.ValuesInChart != "" {
		made, file, err := r.packValueFile(ctx, from, AreaValues, what.Path, "./"+wanted.ValuesInChart, nil, confined)
		if err != nil {
			return nil, fmt.Errorf("valuesFile: %w", err)
		}
		values = []*part{made.as(inflatedPart{isValues: true})}
		what.Reads, own.paths = append(what.Reads, made.Reads...), append(own.paths, file)
	}
	chart, err := r.part(ctx, from, what)
	if err == nil {
		chart, err = r.withoutOthersValues(ctx, from, what, chart, written, own)
	}
	if err != nil {
		return nil, err
	}
	return append([]*part{chart.as(inflatedPart{dir: dir})}, values...), nil
}

// findChart returns the kustomization's own place and the chart's directory there, or else a remote chart. Like Kustomize
// it takes a chart that it finds in the repo, whatever its version.
func (r *Round) findChart(ctx context.Context, from place, wanted wantedChart) (place, string, error) {
	if wanted.Home != "" {
		entry, err := from.tree.Stat(wanted.Home)
		switch {
		case err == nil && entry.Dir:
			_, err = stat(from.tree, path.Join(wanted.Home, chartFile))
			return from, wanted.Home, err
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return from, "", err
		case wanted.Ref.RepoURL == "":
			return from, "", fmt.Errorf("it has no repo to be fetched from, and %w", missingError{wanted.Home, nearestPath(from.tree, wanted.Home)})
		}
	}
	from, err := r.fetchWithin(ctx, from.rules.Repos, wanted.Ref)
	return from, "", err
}

// fetchWithin uses the principal's credentials only for a repo that the app's project allows. Any other must be public:
// Argo CD pulls those with no credentials and no regard for sourceRepos, and so projects do not list them.
func (r *Round) fetchWithin(ctx context.Context, allowed *Repos, ref source.ChartRef) (place, error) {
	name := placeName{url: ref.RepoURL, revision: ref.Version, chart: ref.Name}
	// Argo CD's lists have a registry without its scheme.
	refusal := access{repos: allowed}.check(ref.RepoURL, strings.TrimPrefix(ref.RepoURL, "oci://"))
	if refusal == nil {
		return r.place(ctx, name)
	} else if allowed.Closed {
		return place{}, fmt.Errorf("repo %q: %w", ShownURL(ref.RepoURL), refusal)
	}
	found, err := r.place(source.Anonymously(ctx), name)
	if err != nil {
		err = fmt.Errorf("%w (the repo was asked with no credentials, as %w)", err, refusal)
	}
	return found, err
}

// chartWithin is fetchWithin for a chart's dependency.
func (r *Round) chartWithin(ctx context.Context, allowed *Repos, ref source.ChartRef) (*source.Chart, error) {
	found, err := r.fetchWithin(ctx, allowed, ref)
	return found.chart, err
}
