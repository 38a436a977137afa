package controlrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ClusterMap is the files of the cluster map, merged.
type ClusterMap struct {
	Clusters map[string]*generator.Cluster
	// Problems concern single entries. The rest of the map stands.
	Problems []v1alpha1.Problem
	// Blank are the override-only files that are blank, and any that are unended.
	Blank []source.File

	// files are those that were read from the control tree.
	files map[string]bool
	// removed are the clusters that a null has taken out.
	removed map[string]bool
	strays  []strays
	// full are the entries of the files that are not override-only.
	full       []*document.Node
	unindented []unindented
	newKeys    []newKey
}

// ClusterMap reads the map. An error means that it is unknown, and is a v1alpha1.Problem or source.ErrPending.
func (l *Loader) ClusterMap(ctx context.Context, config *Config, in source.Inputs) (*ClusterMap, error) {
	entries := config.ClusterMap
	if entries == nil {
		entries = []v1alpha1.ClusterMapFile{{Path: "clusters.json", Optional: true}, {Path: "clusters.yaml", Optional: true}}
	}
	merged := &ClusterMap{Clusters: map[string]*generator.Cluster{}, files: map[string]bool{}, removed: map[string]bool{}}
	var failed error
	var last *document.Node
	for i, entry := range entries {
		entry.Path = cleanPath(entry.Path)
		read, err := l.readMapFile(ctx, entry, entries, in)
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
		if read.Blank || read.Unended {
			merged.Blank = append(merged.Blank, source.File{RepoURL: entry.RepoURL, Revision: entry.Revision, Path: entry.Path, Unended: read.Unended})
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
	for _, found := range merged.strays {
		merged.judge(found)
	}
	merged.judgeKeys()
	return merged, nil
}

func cleanPath(written string) string { return path.Clean(strings.TrimPrefix(written, "/")) }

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
func (l *Loader) readMapFile(ctx context.Context, entry v1alpha1.ClusterMapFile, all []v1alpha1.ClusterMapFile, in source.Inputs) (none document.File, err error) {
	tree, err := in.Repo(ctx, entry.RepoURL, entry.Revision)
	if err != nil {
		return none, fmt.Errorf("the cluster map %s: %w", entry.Path, err)
	}
	file, err := l.Documents.LoadValues(tree, entry.Path)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && entry.Optional:
		other := document.Misnamed(tree, entry.Path)
		if other != "" && !slices.ContainsFunc(all, func(listed v1alpha1.ClusterMapFile) bool { return cleanPath(listed.Path) == other }) {
			return none, document.Errorf(other, 0, "the file must be named %s to be part of the cluster map", entry.Path)
		}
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
	found := strays{document: file, overrideOnly: overrideOnly}
	var above document.Field
	for _, field := range file.Fields {
		if !m.isKeyOf(above, field, overrideOnly) {
			above = field
		} else if m.unindented = append(m.unindented, unindented{above, field, overrideOnly}); overrideOnly {
			continue
		}
		switch name := field.Key; {
		case overrideOnly && m.Clusters[name] == nil:
			found.entries = append(found.entries, field)
		case field.Node.IsNull() && !field.Node.Blank:
			delete(m.Clusters, name)
			m.removed[name] = true
		case values.CheckName(name) != nil:
			found.entries = append(found.entries, field)
		default:
			if m.Clusters[name] == nil {
				m.Clusters[name] = &generator.Cluster{Keys: values.Map{generator.ClusterKey: name}}
			}
			m.override(name, field.Node, overrideOnly)
		}
	}
	if found.entries != nil {
		m.strays = append(m.strays, found)
	}
	return nil
}

// hold reports a problem that leaves a cluster's keys unknown.
func (m *ClusterMap) hold(name string, problem v1alpha1.Problem) {
	problem.Cluster = name
	m.Problems = append(m.Problems, problem)
	*m.Clusters[name] = generator.Cluster{Keys: values.Map{generator.ClusterKey: name}, Err: generator.ErrBrokenCluster}
}

func (m *ClusterMap) override(name string, written *document.Node, overrideOnly bool) {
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
	if err == nil && cluster.Written != nil {
		err = checkSpelling(cluster.Keys, entry)
	}
	if err != nil {
		problem := written.Blame(err)
		problem.Message = "cluster " + name + ": " + problem.Message
		m.hold(name, problem)
		return
	}
	if overrideOnly {
		m.noteNewKeys(name, "", cluster.Keys, entry)
	} else {
		m.full = append(m.full, entry)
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
