package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/argo"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var placeholder = regexp.MustCompile(`(?s)\{\{.*?\}\}|\$\{?ARGOCD_APP_[A-Z_8]+\}?`)

// valueFilesOf returns the value files and layers of the sets' apps. The answer is the same whichever clusters and sets
// are evaluated, and what the documents say also covers the file of a cluster that has yet to be added.
// They are by owner, since what a team writes must withhold no file from anyone else's chart.
func (r *round) valueFilesOf(ctx context.Context, sets []*controlrepo.AppSet) map[string][]bundle.SetValueFiles {
	byOwner := map[string][]bundle.SetValueFiles{}
	// These count apart from the sets' own evaluation, which comes to the same sum.
	projectSteps := map[string]*atomic.Int64{}
	for _, set := range sets {
		if set.Node == nil {
			continue
		} else if set.Team != nil && projectSteps[ownerOf(set)] == nil {
			projectSteps[ownerOf(set)] = new(atomic.Int64)
		}
		files := bundle.SetValueFiles{
			Written: writtenFiles(set, nil),
			Hidden:  set.Node.Get("spec", "templatePatch") != nil || slices.ContainsFunc(set.Generators, (*generator.Generator).PrintsApps),
			Loaded: func() ([]bundle.ValueFile, error) {
				return r.within(ctx, set).loadedFiles(ctx, set, projectSteps[ownerOf(set)])
			},
		}
		if set.Finish != nil {
			// Such a file holds one app's values, and lies among the files of a chart that others share.
			files.Written = append(files.Written, bundle.ValueFile{Path: bundle.Wildcard, Name: argo.OverrideFile(bundle.Wildcard)})
		}
		if len(files.Written) > 0 || files.Hidden {
			byOwner[ownerOf(set)] = append(byOwner[ownerOf(set)], files)
		}
	}
	return byOwner
}

// writtenFiles returns the files that a set's document names, with those placeholders filled in that are one of keys.
func writtenFiles(set *controlrepo.AppSet, keys values.Map) []bundle.ValueFile {
	return append(valueFilesIn(set.Node.Value, keys), layerFiles(set.Node.Get("spec", "layers"), keys)...)
}

// loadedFiles returns the files that a set's rows come to, and those that its document gives any cluster of the map.
func (r *round) loadedFiles(ctx context.Context, set *controlrepo.AppSet, projectSteps *atomic.Int64) ([]bundle.ValueFile, error) {
	found := map[bundle.ValueFile]bool{}
	add := func(files []bundle.ValueFile) {
		for _, file := range files {
			found[file] = true
		}
	}
	var unknown error
	switch {
	case set.Err != nil:
		unknown = set.Err
	case set.Standalone != nil:
		files, _ := r.filesOfRow(&job{set: set})
		return files, nil
	default:
		var spent budget
		quiet := generator.Observer{Warn: func(v1alpha1.Problem) {}, Blank: func(source.File) {}, NearMiss: func(string, v1alpha1.Problem) {}, ProjectSteps: projectSteps}
		for i, rows := range r.env.Rows(asProjectOf(ctx, set), set.Name, set.Generators, quiet) {
			for at := 0; at < len(rows) && ctx.Err() == nil && spent.err() == nil; at++ {
				j := &job{set: set, template: set.Templates[i], row: rows[at], generator: i}
				files, err := r.filesOfRow(j)
				add(files)
				spent.spend(j, cost{})
				unknown = cmp.Or(unknown, err)
			}
		}
		unknown = cmp.Or(unknown, spent.err(), ctx.Err())
	}
	for _, cluster := range r.env.Clusters {
		add(writtenFiles(set, cluster.Keys))
	}
	if unknown != nil && !errors.Is(unknown, source.ErrPending) {
		// The cause is reported with the set, and may quote another cluster's keys.
		unknown = fmt.Errorf("the rows of the AppSet at %s:%d are not all known", set.Node.File, set.Node.Line)
	}
	return slices.Collect(maps.Keys(found)), unknown
}

// filesOfRow fails where a generator did. A mistake in one cluster's entry, or in one row's template, must hold no other app.
func (r *round) filesOfRow(j *job) ([]bundle.ValueFile, error) {
	made, err := r.render(j)
	if j.cost = made.cost; err == nil {
		files := valueFilesIn(made.App, nil)
		for _, layer := range made.layers {
			files = append(files, bundle.ValueFile{Name: "/" + layer.Path})
		}
		return files, nil
	}
	keys, err := j.row.Keys()
	files := writtenFiles(j.set, keys)
	if len(keys) > 0 && (errors.Is(err, generator.ErrBrokenCluster) || !slices.ContainsFunc(files, bundle.ValueFile.Vague)) {
		return files, nil
	}
	return files, err
}

func valueFilesIn(value any, keys values.Map) (files []bundle.ValueFile) {
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			files = append(files, valueFilesIn(item, keys)...)
		}
	case values.Map:
		files = valueFilesOfSource(typed, keys)
		for _, member := range typed {
			files = append(files, valueFilesIn(member, keys)...)
		}
	}
	return files
}

func withWildcards(value any, keys values.Map) string {
	text, _ := value.(string)
	return placeholder.ReplaceAllStringFunc(text, func(written string) string {
		known, _ := values.Lookup(keys, strings.Trim(written, "{}-. "))
		if text, isScalar := values.ScalarText(known); isScalar && known != nil {
			return text
		}
		return bundle.Wildcard
	})
}

func layerFiles(layers *document.Node, keys values.Map) (files []bundle.ValueFile) {
	if !layers.IsList() {
		return nil
	}
	for _, layer := range layers.Items {
		files = append(files, bundle.ValueFile{Name: "/" + withWildcards(cmp.Or(layer.Get("path").Text(), layer.Text()), keys)})
	}
	return files
}

func valueFilesOfSource(one, keys values.Map) (files []bundle.ValueFile) {
	if one["helm"] == nil {
		return nil
	}
	file := bundle.ValueFile{Chart: withWildcards(one["chart"], keys)}
	if url := withWildcards(one["repoURL"], keys); file.Chart == "" && strings.HasPrefix(url, "oci://") {
		file.Chart = path.Base(url)
	} else if file.Chart == "" {
		// A generator's template may leave the path to the set's.
		if file.Path = withWildcards(one["path"], keys); file.Path == "" {
			file.Path = bundle.Wildcard
		}
	}
	add := func(name any) {
		if file.Name = withWildcards(name, keys); file.Name != "" {
			files = append(files, file)
		}
	}
	// All of helm, or all of the list, may be one placeholder.
	helm, _ := one["helm"].(values.Map)
	add(one["helm"])
	add(helm["valueFiles"])
	names, _ := helm["valueFiles"].([]any)
	for _, name := range names {
		add(name)
	}
	parameters, _ := helm["fileParameters"].([]any)
	for _, parameter := range parameters {
		fields, _ := parameter.(values.Map)
		add(fields["path"])
	}
	return files
}
