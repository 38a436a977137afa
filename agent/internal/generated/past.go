package generated

import (
	"context"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Past is where values come from. With the zero value, all are new.
type Past struct {
	Record Record
	// Release has the objects and hooks that the record is of.
	Release []Object
	// Applied has the objects as they were last applied, which a release that failed may not have reached.
	Applied []Object
	// Live reads an object that was not applied, such as one that another app or tool made. It gives nil for none.
	Live func(context.Context, *unstructured.Unstructured) (*unstructured.Unstructured, error)
	// Again says that the same release is rendered, so that the values in names and annotations stay too.
	Again bool
	// LookedUp says that Release is Helm's, and that the chart has read the cluster.
	LookedUp bool
}

// earlier is the views of an object in the past's release, and as the cluster has it. Each is nil if there is none.
type earlier struct{ released, current map[string]string }

// earlierText returns what a span's field had, unless that is known not to have been generated.
func (s *settling) earlierText(ctx context.Context, at span, lasting bool) (string, error) {
	before, err := s.earlier(ctx, at.object, at.name)
	released, inRelease := before.released[at.path]
	text, found := before.current[at.path]
	if !found || !lasting && inRelease {
		text = released
	}
	if s.Record.Complete && text == released && !s.isReadBack(at) {
		return "", err
	}
	return text, err
}

func (s *settling) isReadBack(at span) bool {
	return slices.Contains(s.Record.ReadBack, s.objects[at.object].Key().String())
}

// earlier finds one of the probe's objects in the past, by its name or the pattern of a random one.
func (s *settling) earlier(ctx context.Context, index int, name string) (earlier, error) {
	if known, found := s.earliers[index]; found {
		return known, nil
	}
	object := s.objects[index]
	before := earlier{released: s.among(s.Release, index, name), current: s.among(s.Applied, index, name)}
	// Of a hook that runs only on install, the stored manifest may never have been applied.
	if before.current == nil && s.Live != nil && name == object.GetName() && (!object.Hook || object.holdsData()) {
		live, err := s.Live(ctx, object.Unstructured)
		if err != nil {
			return before, err
		} else if live != nil {
			before.current = Object{live, object.Hook}.views()
		}
	}
	s.earliers[index] = before
	return before, nil
}

func (s *settling) among(objects []Object, index int, name string) map[string]string {
	wanted := s.objects[index]
	fits := func(other Object) bool {
		key := other.Key()
		if key.Name != name {
			matches, _ := path.Match(name, key.Name) // A name that is no pattern matches nothing else.
			if !matches || len(key.Name) != len(wanted.Key().Name) {
				return false
			}
		}
		key.Name = wanted.Key().Name
		return key == wanted.Key() && other.Hook == wanted.Hook
	}
	// Several objects may fit one pattern. They pair up in order, leaving out those with a fixed name.
	skip := 0
	for _, other := range s.objects[:index] {
		if fits(other) && !slices.ContainsFunc(objects, other.is) {
			skip++
		}
	}
	for _, other := range objects {
		if !fits(other) || other.Key().Name != name && slices.ContainsFunc(s.objects, other.is) {
			continue
		}
		if skip--; skip < 0 {
			return other.views()
		}
	}
	return nil
}

func (o Object) is(other Object) bool { return o.Hook == other.Hook && o.Key() == other.Key() }
