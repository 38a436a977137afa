package generated

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// keepChecksums leaves alone a checksum that release 1 or Helm made, for as long as its data stays. Theirs are of a
// second draw that nothing stored, so no render can give them again.
func (s *settling) keepChecksums(ctx context.Context, settled *Settled) error {
	objects := objectsOf(settled.Result)
	if len(objects) != len(s.objects) {
		return nil
	}
	var fields []span
	sources := map[Place][]*call{}
	for _, c := range s.calls {
		if c.twin == nil {
			continue
		}
		for _, at := range c.spans {
			if sources[at.mark.Place] == nil {
				fields = append(fields, at)
			}
			sources[at.mark.Place] = append(sources[at.mark.Place], c.twin)
		}
	}
	for _, at := range fields {
		rendered := objects[at.object].fields()[at.path]
		applied, err := s.earlierChecksum(ctx, at, rendered, sources[at.mark.Place], objects)
		if err != nil {
			return err
		} else if applied == "" || applied == rendered {
			continue
		}
		swap := Swap{[]byte(rendered), []byte(applied)}
		(&call{spans: []span{at}}).swap(objects, []Swap{swap})
		settled.Record.Checksums = append(settled.Record.Checksums, Checksum{at.mark.Place, swap})
	}
	return nil
}

// earlierChecksum returns the checksum that is to stay in a field, or "".
func (s *settling) earlierChecksum(ctx context.Context, at span, rendered string, sources []*call, objects []Object) (string, error) {
	for _, kept := range s.Record.Checksums {
		if kept.Place == at.mark.Place && string(kept.Rendered) == rendered {
			return string(kept.Applied), nil
		}
	}
	if !slices.ContainsFunc(sources, func(c *call) bool { return s.recovered[c] }) {
		return "", nil
	}
	for index, name := range s.covered(at, sources) {
		before, err := s.earlier(ctx, index, name)
		if err != nil || !sameData(objects[index], before) {
			return "", err
		}
	}
	return s.earlierText(ctx, at, true)
}

// covered returns the names, by index, of the objects that a checksum may be of. Unless it says that it is of a Secret,
// those are also all that its own object names.
func (s *settling) covered(at span, sources []*call) map[int]string {
	covered := map[int]string{}
	if !strings.Contains(strings.ToLower(at.path), "secret") {
		named := slices.Collect(maps.Values(s.views[at.object]))
		for index, object := range s.objects {
			if object.holdsData() && slices.Contains(named, object.GetName()) {
				covered[index] = object.GetName()
			}
		}
	}
	for _, c := range sources {
		for _, held := range c.spans {
			if s.objects[held.object].holdsData() {
				covered[held.object] = held.name
			}
		}
	}
	return covered
}

func sameData(object Object, before earlier) bool {
	had := before.current
	if had == nil {
		had = before.released
	}
	for path, text := range object.fields() {
		if strings.HasPrefix(path, "/data/") || strings.HasPrefix(path, "/binaryData/") {
			if was, found := had[path]; !found || was != text {
				return false
			}
		}
	}
	return true
}
