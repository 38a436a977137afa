package controlrepo

import (
	"fmt"
	"maps"
	"sync"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// strays are the entries of one document of the map that reached no cluster.
type strays struct {
	document     *document.Node
	overrideOnly bool
	entries      []document.Field
}

// judge reports stray entries once the whole map is known. A cluster that one was probably meant for is held,
// since it would otherwise go on without what was written for it.
func (m *ClusterMap) judge(found strays) {
	all := sync.OnceValue(func() values.Names { return values.NewNames(maps.Keys(m.Clusters)) })
	unwritten := values.NewNames(func(yield func(string) bool) {
		for name := range m.Clusters {
			if _, written := found.document.Map()[name]; !written && !yield(name) {
				return
			}
		}
	})
	for _, entry := range found.entries {
		problem := document.Errorf(found.document.File, entry.Line, "cluster %q is in no earlier file of the cluster map", entry.Key)
		if !found.overrideOnly {
			problem.Message = fmt.Sprintf("cluster %v", values.CheckName(entry.Key))
		}
		if m.Clusters[entry.Key] != nil {
			problem.Message += ", only in a later one; list this file after that"
			m.hold(entry.Key, problem)
			continue
		}
		var meant, near []string
		if !m.removed[entry.Key] {
			if meant = unwritten.Meant(entry.Key); meant == nil {
				near = all().Meant(entry.Key)
			}
		}
		switch {
		case meant != nil:
			m.holdMeant(meant, problem)
			continue
		case near != nil:
			problem.Message += fmt.Sprintf("; did you mean %q?", near[0])
		case found.overrideOnly && !isEntry(entry.Node):
			problem.Message += ", and its entry is not a map of keys"
		case found.overrideOnly:
			problem = document.Warningf(problem.File, problem.Line, "%s, so its override is skipped", problem.Message)
		}
		m.Problems = append(m.Problems, problem)
	}
}

// holdMeant holds each of the clusters that are equally near. It reports one that is held already only if it is the first,
// so that many strays do not make many problems each.
func (m *ClusterMap) holdMeant(meant []string, problem v1alpha1.Problem) {
	for i, name := range meant {
		if i == 0 || m.Clusters[name].Err == nil {
			its := problem
			its.Message += fmt.Sprintf("; did you mean %q? That cluster is held until the entry is mended or removed", name)
			m.hold(name, its)
		}
	}
}

// checkSpelling refuses an override's key that would stand beside the one it is meant to replace.
func checkSpelling(base values.Map, over *document.Node) error {
	for _, field := range over.Fields {
		below, exists := base[field.Key]
		if members, isMap := below.(values.Map); isMap {
			if err := checkSpelling(members, field.Node); err != nil {
				return err
			}
		}
		if exists {
			continue
		}
		folded, meant := values.Fold(field.Key), ""
		for key := range base {
			if _, written := over.Map()[key]; !written && values.Fold(key) == folded && (meant == "" || key < meant) {
				meant = key
			}
		}
		if meant != "" {
			return document.Errorf(over.File, field.Line, "the key %+q overrides nothing; did you mean %q? To have both, write both here", field.Key, meant)
		}
	}
	return nil
}
