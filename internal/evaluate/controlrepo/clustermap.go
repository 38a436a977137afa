package controlrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ClusterMap is the files of the cluster map, merged.
type ClusterMap struct {
	Clusters map[string]*generator.Cluster
	// Problems concern single entries. The rest of the map stands.
	Problems []v1alpha1.Problem
	// Blank are the override-only files that are blank.
	Blank []source.File

	// files are those that were read from the control tree.
	files map[string]bool
}

// ClusterMap reads the map. An error means that it is unknown, and is a v1alpha1.Problem or source.ErrPending.
func (l *Loader) ClusterMap(ctx context.Context, config *Config, in source.Inputs) (*ClusterMap, error) {
	entries := config.ClusterMap
	if entries == nil {
		entries = []v1alpha1.ClusterMapFile{{Path: "clusters.json", Optional: true}, {Path: "clusters.yaml", Optional: true}}
	}
	merged := &ClusterMap{Clusters: map[string]*generator.Cluster{}, files: map[string]bool{}}
	var failed error
	var last *document.Node
	for i, entry := range entries {
		entry.Path = path.Clean(strings.TrimPrefix(entry.Path, "/"))
		read, err := l.readMapFile(ctx, entry, in)
		if err != nil && !errors.Is(err, source.ErrPending) {
			file, line := config.position("clusterMap", strconv.Itoa(i))
			if config.ClusterMap == nil {
				file, line = entry.Path, 0
			}
			return nil, (&document.Node{File: file, Line: line}).Blame(err)
		}
		// The other repos are still asked, so that their answers are awaited together.
		failed = errors.Join(failed, err)
		merged.files[entry.Path] = merged.files[entry.Path] || entry.RepoURL == ""
		if read.Blank {
			merged.Blank = append(merged.Blank, source.File{RepoURL: entry.RepoURL, Revision: entry.Revision, Path: entry.Path})
		}
		for _, node := range read.Documents {
			if err := merged.add(node, entry.OverrideOnly); err != nil {
				return nil, err
			}
			if !entry.OverrideOnly {
				last = node
			}
		}
	}
	switch {
	case failed != nil:
		return nil, source.ErrPending
	case last == nil:
		return nil, noClusterMap(config, entries)
	case len(merged.Clusters) == 0:
		merged.Problems = append(merged.Problems, last.Warningf("the cluster map has no clusters"))
	}
	return merged, nil
}

func noClusterMap(config *Config, entries []v1alpha1.ClusterMapFile) error {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Path
	}
	file, line := config.position("clusterMap")
	problem := document.Errorf(file, line, "there is no cluster map: each of [%s] is absent or overrideOnly; write {} for a fleet with no clusters",
		strings.Join(names, ", "))
	if config.node == nil {
		problem.Message += ". Is this the root of a control repo? `hubward init` writes one"
	}
	return problem
}

// readMapFile returns no documents for a file that may be absent and is.
func (l *Loader) readMapFile(ctx context.Context, entry v1alpha1.ClusterMapFile, in source.Inputs) (none document.File, err error) {
	tree, err := in.Repo(ctx, entry.RepoURL, entry.Revision)
	if err != nil {
		return none, fmt.Errorf("the cluster map %s: %w", entry.Path, err)
	}
	file, err := l.Documents.Load(tree, entry.Path)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && entry.Optional:
		return none, nil
	case absent:
		return none, fmt.Errorf("the cluster map %s does not exist; if it may be absent, give it optional: true", entry.Path)
	case err != nil:
		return none, err
	case len(file.Documents) == 0 && !entry.OverrideOnly:
		// This is what a generating script leaves behind when it fails.
		return none, document.Errorf(entry.Path, 1, "the file is blank, or has only comments; write {} for no clusters")
	}
	return *file, nil
}

func (m *ClusterMap) add(file *document.Node, overrideOnly bool) error {
	if file.Map() == nil {
		return file.Errorf("a cluster map must map each cluster's name to its keys, and this is %s", values.Describe(file.Value))
	}
	for _, field := range file.Fields {
		name := field.Key
		nameErr := values.CheckName(name)
		switch {
		case overrideOnly && m.Clusters[name] == nil:
			m.Problems = append(m.Problems, m.unknownOverride(file.File, field))
		case field.Node.IsNull() && !field.Node.Blank:
			delete(m.Clusters, name)
		case nameErr != nil:
			m.Problems = append(m.Problems, document.Errorf(file.File, field.Line, "cluster %v", nameErr))
		default:
			if m.Clusters[name] == nil {
				m.Clusters[name] = &generator.Cluster{Keys: values.Map{generator.ClusterKey: name}}
			}
			m.override(name, field.Node)
		}
	}
	return nil
}

func (m *ClusterMap) unknownOverride(file string, field document.Field) v1alpha1.Problem {
	warning := document.Warningf(file, field.Line, "cluster %q is in no earlier file of the cluster map, so its override is skipped", field.Key)
	// Looking for a near name takes a pass over the fleet, which only the first few can afford.
	if len(m.Problems) < limit.ProblemsPerLine {
		warning.Message += values.SuggestIfLikely(field.Key, maps.Keys(m.Clusters))
	}
	return warning
}

func (m *ClusterMap) override(name string, written *document.Node) {
	cluster := m.Clusters[name]
	if written.Blank || cluster.Err != nil {
		return
	}
	entry, err := asMap(written)
	if own := entry.Get(generator.ClusterKey); own != nil && own.Text() != name {
		err = own.Errorf("its cluster key is %s, and must equal its name", values.JSON(own.Value))
	} else if err == nil && entry == nil {
		err = written.Errorf("its entry must be a map of keys, or a list of one-key maps, not %s", values.Describe(written.Value))
	}
	if err != nil {
		problem := written.Blame(err)
		problem.Cluster, problem.Message = name, "cluster "+name+": "+problem.Message
		m.Problems = append(m.Problems, problem)
		*cluster = generator.Cluster{Keys: values.Map{generator.ClusterKey: name}, Err: generator.ErrBrokenCluster}
		return
	}
	cluster.Keys, cluster.Written = values.Merge(cluster.Keys, entry.Map()), append(cluster.Written, entry)
	cluster.Keys[generator.ClusterKey] = name
}

// asMap returns a map as it is, and a list of maps as the one map that they make. For anything else it returns nil.
func asMap(node *document.Node) (*document.Node, error) {
	if node.Map() != nil {
		return node, nil
	}
	if !node.IsList() {
		return nil, nil
	}
	var fields []document.Field
	for _, item := range node.Items {
		if item.Map() == nil {
			return nil, nil
		}
		fields = append(fields, item.Fields...)
	}
	return document.NewMap(node.File, node.Line, fields)
}
