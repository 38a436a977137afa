package generated

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var hexDigest = regexp.MustCompile(`^[0-9a-f]{8,}$`)

// keepReadBackChecksums is keepChecksums for a chart that looks its passwords up. Helm's install found none, and summed a
// second draw. Now nothing is drawn and the sum comes out otherwise, though all the data is the same.
func (s *settling) keepReadBackChecksums(ctx context.Context, settled *Settled) error {
	if !s.LookedUp && len(s.Record.Checksums) == 0 {
		return nil
	}
	objects := objectsOf(settled.Result)
	helms, changed, err := s.helmsFields(ctx, objects)
	if err != nil {
		return err
	}
	kept := map[Place]Swap{}
	for _, checksum := range s.Record.Checksums {
		kept[checksum.Place] = checksum.Swap
	}
	var found []Checksum
	for i, object := range objects {
		key := object.Key()
		name := fmt.Sprintf("%s %s/%s", key.GroupKind(), key.Namespace, key.Name)
		object.edit(func(path, text string) string {
			place := Place{name, path}
			swap := kept[place]
			if had := helms[i][path]; areDigests(had, text) && object.roleOf(path) == inChecksum && !mayCover(path, helms[i], changed) {
				swap = Swap{[]byte(text), []byte(had)}
			}
			if object.Hook || string(swap.Rendered) != text || string(swap.Applied) == text {
				return text
			}
			found = append(found, Checksum{place, swap})
			return string(swap.Applied)
		})
	}
	slices.SortFunc(found, func(a, b Checksum) int { return strings.Compare(a.Object+a.Path, b.Object+b.Path) })
	settled.Record.Checksums = append(settled.Record.Checksums, found...)
	return nil
}

func areDigests(a, b string) bool {
	return len(a) == len(b) && hexDigest.MatchString(a) && hexDigest.MatchString(b)
}

// mayCover reports whether a checksum among an object's fields may be of any of some data. Unless it says that it is of
// a Secret, it may be of a ConfigMap that the object names.
func mayCover(path string, fields map[string]string, data []Object) bool {
	return slices.ContainsFunc(data, func(object Object) bool {
		named := slices.Contains(slices.Collect(maps.Values(fields)), object.GetName())
		if object.GetKind() == "Secret" {
			return named || !object.Hook
		}
		return named && !strings.Contains(strings.ToLower(path), "secret")
	})
}

// helmsFields returns, by index, the fields that Helm gave the objects, and the objects whose data is to change.
func (s *settling) helmsFields(ctx context.Context, objects []Object) (helms map[int]map[string]string, changed []Object, err error) {
	if !s.LookedUp {
		return nil, nil, nil
	}
	helms = map[int]map[string]string{}
	for i, object := range objects {
		if at := slices.IndexFunc(s.Release, object.is); at >= 0 {
			helms[i] = s.Release[at].fields()
		}
		if !object.holdsData() || object.GetName() == "" || maps.Equal(dataOf(object.fields()), dataOf(helms[i])) {
			continue
		}
		live, err := s.Live(ctx, object.Unstructured)
		if err != nil {
			return nil, nil, err
		} else if live == nil || !maps.Equal(dataOf(object.fields()), dataOf(Object{Unstructured: live}.fields())) {
			changed = append(changed, object)
		}
	}
	return helms, changed, nil
}

func dataOf(fields map[string]string) map[string]string {
	data := maps.Clone(fields)
	maps.DeleteFunc(data, func(path, _ string) bool {
		return !strings.HasPrefix(path, "/data/") && !strings.HasPrefix(path, "/binaryData/")
	})
	return data
}
