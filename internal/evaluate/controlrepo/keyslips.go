package controlrepo

import (
	"sync"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
)

// unindented is an entry of the map that may be a key of the cluster above it.
type unindented struct {
	above, field document.Field
	overrideOnly bool
}

// newKey is a key that an override adds beside one that is spelt nearly the same. Both are dotted paths.
type newKey struct {
	cluster, written, near string
	file                   string
	line                   int
}

// isEntry reports whether a value can stand for a cluster.
func isEntry(node *document.Node) bool {
	entry, err := asMap(node)
	return node.IsNull() || entry != nil || err != nil
}

// isKeyOf reports whether an entry that names no cluster so far looks like a key of the one above it.
func (m *ClusterMap) isKeyOf(above, field document.Field, overrideOnly bool) bool {
	cluster := m.Clusters[above.Key]
	if cluster == nil || m.Clusters[field.Key] != nil {
		return false
	}
	_, has := cluster.Keys[field.Key]
	return !isEntry(field.Node) || has && overrideOnly
}

func (m *ClusterMap) noteNewKeys(cluster, prefix string, base values.Map, over *document.Node) {
	// Shorter keys are near each other by chance.
	const shortest = 3
	for _, field := range over.Fields {
		below, exists := base[field.Key]
		if members, isMap := below.(values.Map); isMap {
			m.noteNewKeys(cluster, prefix+field.Key+".", members, field.Node)
		}
		if exists {
			continue
		}
		near := ""
		for key := range base {
			if _, written := over.Map()[key]; !written && len(key) >= shortest && values.WithinOneEdit(key, field.Key) && (near == "" || key < near) {
				near = key
			}
		}
		if near != "" {
			m.newKeys = append(m.newKeys, newKey{cluster, prefix + field.Key, prefix + near, over.File, field.Line})
		}
	}
}

// judgeKeys reports unindented and misspelt keys once the whole map is known.
func (m *ClusterMap) judgeKeys() {
	known := sync.OnceValue(func() map[string]bool {
		paths := map[string]bool{}
		for _, entry := range m.full {
			addPaths(paths, "", entry)
		}
		return paths
	})
	for _, one := range m.unindented {
		// In a full file the entry is an error already, and may be no more than a broken cluster.
		if name := one.above.Key; one.overrideOnly || one.above.Node.Blank || known()[one.field.Key] {
			problem := document.Errorf(one.field.Node.File, one.field.Line, "%q is no cluster with a map of keys; to make it a key of %s, indent it", one.field.Key, name)
			if m.Clusters[name] != nil {
				m.hold(name, problem)
			} else {
				m.Problems = append(m.Problems, problem)
			}
		}
	}
	warned := map[string]bool{}
	for _, key := range m.newKeys {
		if !known()[key.written] && !warned[key.written] {
			warned[key.written] = true
			m.Problems = append(m.Problems, document.Warningf(key.file, key.line,
				"cluster %s: the key %+q is new to the cluster map, and overrides nothing; did you mean %q?", key.cluster, key.written, key.near))
		}
	}
}

func addPaths(paths map[string]bool, prefix string, node *document.Node) {
	for _, field := range node.Fields {
		paths[prefix+field.Key] = true
		addPaths(paths, prefix+field.Key+".", field.Node)
	}
}
