package generator

import (
	"strconv"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
)

// Native returns the dialect of AppSets, in which a row has its keys as they were written.
func Native() *Dialect {
	return &Dialect{
		Name:   "native",
		Fields: template.Native{},
		Values: template.Native{},

		Content: func(item *document.Node) (values.Map, error) { return item.Map(), nil },
		Element: func(element values.Map) (values.Map, error) { return element, nil },
		ElementsYAML: func(documents *document.Cache, text string) ([]*document.Node, error) {
			return parseList(documents, "elementsYaml", []byte(text))
		},
		Cluster: nativeCluster,
		Glob:    nativeGlob,

		WithPath: nativePath,
		WithInput: func(keys, parameters values.Map) values.Map {
			return values.Overlay(keys, values.Map{"generator": values.Map{"input": values.Map{"parameters": parameters}}})
		},
		WithValues: func(keys, rendered values.Map) values.Map {
			return values.Overlay(keys, values.Map{ValuesKey: rendered})
		},

		Texts: func(texts []string) any {
			list := make([]any, len(texts))
			for i, text := range texts {
				list[i] = text
			}
			return list
		},

		Labels: func(keys values.Map) values.Map { return keys },
		MergeKey: func(keys values.Map, key string) (string, bool) {
			value, exists := values.Lookup(keys, key)
			return strconv.Quote(values.Text(value)), exists
		},
		Overlay:  values.Overlay,
		Override: override,
		Cross:    func(base, over values.Map) (values.Map, error) { return values.Overlay(base, over), nil },
	}
}

func nativeCluster(_ string, cluster *Cluster) ClusterRow {
	origins := make([]Origin, len(cluster.Written))
	for i, node := range cluster.Written {
		origins[i].Node = node
	}
	return ClusterRow{Keys: cluster.Keys, Origins: origins}
}

func nativeGlob(tree filetree.Tree, kind pattern.Kind, text string) (*Glob, error) {
	parsed, err := pattern.Parse(text)
	if err != nil {
		return nil, err
	}
	return &Glob{
		Text: text, Names: parsed.Names,
		Find: func() ([]pattern.Match, error) { return parsed.Find(tree, kind) },
		Excludes: func(path string) bool {
			_, matched := parsed.Match(path)
			return matched
		},
	}, nil
}

// nativePath lets the path's keys and the captures win over a file's content.
func nativePath(content values.Map, path Path) values.Map {
	var segments []any
	for _, segment := range path.Segments() {
		segments = append(segments, segment)
	}
	about := path.Names()
	about["path"], about["segments"] = path.Dir, segments

	keys := captureKeys(path.Captures)
	if path.Prefix == "" {
		keys["path"] = about
	} else {
		keys[path.Prefix] = values.Map{"path": about}
	}
	return values.Overlay(content, keys)
}

// override follows the merge rule, but keeps the nulls in .values, which go on top of the layers.
func override(base, over values.Map) values.Map {
	merged := values.Merge(base, over)
	if added, isMap := over[ValuesKey].(values.Map); isMap {
		below, _ := base[ValuesKey].(values.Map)
		merged[ValuesKey] = values.Overlay(below, added)
	}
	return merged
}
