package kubeschema

import (
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Releases of Kubernetes go by their minor version. In a row, 0 stands for always or never.
const (
	// oldest is the first release that Hubward's charts accept.
	oldest = 30
	// betasOff is the release from which a new beta API is off unless a cluster turns it on.
	betasOff = 24
)

type kindRow struct {
	group, version, kind       string
	since, deprecated, removed int
	// successor is a kind and its group.
	successor string
}

// fieldRow is a field that not every release with its struct has. A Go type is named as "core/v1.PodSpec".
type fieldRow struct {
	goType, key    string
	since, removed int
}

type enumRow struct {
	goType string
	values []string
}

func (k kindRow) api() schema.GroupVersion {
	return schema.GroupVersion{Group: k.group, Version: k.version}
}

func (k kindRow) isAlpha() bool { return strings.Contains(k.version, "alpha") }

// isRelic finds the alphas from before there was lifecycle data, whose types have outlived their serving.
func (k kindRow) isRelic() bool {
	return k.isAlpha() && k.since == 0 && (k.removed == 0 || k.removed > oldest)
}

func (k kindRow) isGoneIn(release int) bool {
	return k.removed != 0 && k.removed <= release || k.isRelic() && release >= oldest
}

func (k kindRow) isIn(release int) bool { return k.since <= release && !k.isGoneIn(release) }

func (k kindRow) isOnByDefault() bool {
	return !k.isAlpha() && (k.since < betasOff || !strings.Contains(k.version, "beta"))
}

type index struct {
	kinds map[schema.GroupVersionKind]kindRow
	// groups has the names of each group's kinds.
	groups map[string][]string
	// versions has the rows of a kind's name, in any group.
	versions map[string][]kindRow
	fields   map[string][]fieldRow
	enums    map[string][]string
}

// history is built on first use, so that no other command pays for it.
var history = sync.OnceValue(func() *index {
	all := &index{map[schema.GroupVersionKind]kindRow{}, map[string][]string{}, map[string][]kindRow{}, map[string][]fieldRow{}, map[string][]string{}}
	for _, row := range kindRows {
		all.kinds[row.api().WithKind(row.kind)] = row
		all.groups[row.group] = append(all.groups[row.group], row.kind)
		all.versions[row.kind] = append(all.versions[row.kind], row)
	}
	for _, row := range fieldRows {
		all.fields[row.goType] = append(all.fields[row.goType], row)
	}
	for _, row := range enumRows {
		all.enums[row.goType] = row.values
	}
	return all
})
