package bundle

import (
	"reflect"
	"strings"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// mayRepeatObjects reports whether the packed manifests may have two versions of one object. One that names no
// namespace may come to be in any. A file that does not parse is left for the render to report.
func (b *builder) mayRepeatObjects() bool {
	byName := map[manifest.Key]map[string]manifest.Located{}
	for name, data := range b.files {
		if !strings.HasPrefix(name, string(AreaManifests)) {
			continue
		}
		objects, _ := manifest.Parse(name, data)
		for _, one := range objects {
			key := manifest.KeyOf(one.Object)
			namespace := key.Namespace
			if key.Namespace = ""; key.Name == "" {
				continue
			} else if byName[key] == nil {
				byName[key] = map[string]manifest.Located{}
			}
			versions := byName[key]
			if other, repeated := versions[namespace]; repeated && !reflect.DeepEqual(other.Object, one.Object) {
				return true
			}
			versions[namespace] = one
			if _, anywhere := versions[""]; anywhere && len(versions) > 1 {
				return true
			}
		}
	}
	return false
}
