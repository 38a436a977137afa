package generator

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func (r *run) nearMiss(node *document.Node, labels values.Map, row *Row, miss string) {
	cluster, _ := labels[ClusterKey].(string)
	if r.Clusters[cluster] == nil {
		keys, _ := row.Keys()
		if cluster, _ = keys[ClusterKey].(string); r.Clusters[cluster] == nil {
			cluster = ""
		}
	}
	r.NearMiss(cluster, node.Warningf("%s: %s", cmp.Or(row.Label(), "a row"), miss))
}

// leftBlank describes a key that may decide whether a selector matches a cluster, and that the map has with no value.
func (r *run) leftBlank(selector values.Selector, labels values.Map) (miss string) {
	name, _ := labels[ClusterKey].(string)
	cluster := r.Clusters[name]
	if cluster == nil {
		return ""
	}
	for _, requirement := range selector {
		if _, exists := values.Lookup(labels, requirement.Key); !exists && cluster.leavesBlank(requirement.Key) {
			miss = fmt.Sprintf("%s has no value, or no space after its colon, and the selector %s asks for it; write null if it is meant to be unset", requirement.Key, requirement)
		} else if !requirement.Matches(labels) {
			return ""
		}
	}
	return miss
}

// leavesBlank reports whether the last file to name a dotted key has nothing after its colon.
func (c *Cluster) leavesBlank(dotted string) bool {
	for _, entry := range slices.Backward(c.Written) {
		if written := cmp.Or(entry.Get(dotted), entry.Get(strings.Split(dotted, ".")...)); written != nil {
			return written.Blank
		}
		// Between braces, tier:gold with no space is one key.
		if slices.ContainsFunc(entry.Fields, func(field document.Field) bool {
			return strings.HasPrefix(field.Key, dotted+":") || strings.HasPrefix(field.Key, dotted+"=")
		}) {
			return true
		}
	}
	return false
}

// unmatchedRows tells of the rows of a merge's later child that match none of its first.
type unmatchedRows struct {
	*run
	child     *Generator
	mergeKeys []string
	base      []*Row
	outer     *Row
	// alike has the base rows by their folded merge keys, once one is looked for.
	alike map[string]*Row
}

func (u *unmatchedRows) drop(row *Row, identity string) {
	const noMatch = "merge: the row with %s matches no row of the first generator"
	meant := u.meant(row)
	for _, base := range meant {
		keys, _ := base.Keys()
		u.nearMiss(u.child.node, keys, u.within(u.outer, base), fmt.Sprintf(noMatch+", but nearly matches this one", identity))
	}
	if meant == nil && u.child.kind != kindClusters && u.outer == nil && !u.dialect.QuietMerge {
		u.warnf(u.child.node, noMatch+", and is dropped", identity)
	} else {
		u.notef(u.child.node, u.within(u.outer, row), noMatch, identity)
	}
}

// meant returns the base rows that differ from a row only in the spelling of a merge key, or by a slip in a cluster's name.
func (u *unmatchedRows) meant(row *Row) (meant []*Row) {
	if u.alike == nil {
		u.alike = make(map[string]*Row, len(u.base))
		for _, base := range u.base {
			keys, _ := base.Keys()
			u.alike[u.folded(keys)] = base
		}
	}
	keys, _ := row.Keys()
	if base := u.alike[u.folded(keys)]; base != nil {
		return []*Row{base}
	}
	written, named := keys[ClusterKey].(string)
	if !named || u.Clusters[written] != nil || !slices.Contains(u.mergeKeys, ClusterKey) {
		return nil
	}
	names, _ := u.clusterNames.Get(struct{}{}, func() (values.Names, error) { return values.NewNames(maps.Keys(u.Clusters)), nil })
	near := names.Meant(written)
	u.spend(len(near))
	for _, name := range near {
		if base := u.alike[u.folded(values.With(keys, ClusterKey, name))]; base != nil {
			meant = append(meant, base)
		}
	}
	return meant
}

func (u *unmatchedRows) folded(keys values.Map) string {
	texts := make([]string, len(u.mergeKeys))
	for i, key := range u.mergeKeys {
		value, _ := values.Lookup(keys, key)
		texts[i] = values.Fold(values.Text(value))
	}
	return strings.Join(texts, "\x00")
}

// anySpelling has patterns that cover every spelling of an extension, and little else.
var anySpelling = map[string]string{".yaml": ".[yY]*[lL]", ".yml": ".[yY]*[lL]", ".json": ".[jJ][sS][oO][nN]"}

// findMisnamed tells of the files that a pattern misses only by the spelling of their extension.
func (s *search) findMisnamed(entries []v1alpha1.PathPattern, found []pattern.Match) {
	if s.kind != pattern.Files {
		return
	}
	taken := make(map[string]bool, len(found))
	for _, match := range found {
		taken[stem(match.Path)] = true
	}
	for i, entry := range entries {
		extension := path.Ext(entry.Path)
		loose := anySpelling[strings.ToLower(extension)]
		if entry.Exclude || loose == "" {
			continue
		}
		glob, err := s.dialect.Glob(s.tree, s.kind, stem(entry.Path)+loose)
		if err != nil {
			continue
		}
		// What the pattern itself has found stands, even if this wider search fails.
		matches, _ := glob.Find()
		for _, match := range matches {
			excluded := slices.ContainsFunc(s.excludes, func(exclude *Glob) bool {
				return exclude.Excludes(match.Path) || exclude.Excludes(stem(match.Path)+extension)
			})
			if !taken[stem(match.Path)] && !excluded && path.Ext(match.Path) != extension && document.IsDocument(match.Path) {
				row := s.within(s.outer, newRow("file "+match.Path, values.Map{}))
				s.nearMiss(entryNode(s.written, i), nil, row, fmt.Sprintf("the pattern %q misses it only by the spelling of its extension", entry.Path))
			}
		}
	}
}

// findRespelt tells of a pattern whose fixed start is absent, and there in another letter case. Several rows may share
// one search, so that concerns every cluster.
func (s *search) findRespelt(node *document.Node, text string) {
	fixed := text
	if wild := strings.IndexAny(text, `*?[{<\`); wild >= 0 {
		fixed = path.Dir(text[:wild] + "x")
	}
	if other := s.spellings.Other(s.tree, strings.Trim(fixed, "/")); other != "" {
		s.NearMiss("", node.Warningf("the pattern %q misses %s only by case or spaces", text, other))
	}
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
