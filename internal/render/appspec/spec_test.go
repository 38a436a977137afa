package appspec

import (
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func example(edit func(*Spec)) *Spec {
	spec := &Spec{AppSet: "web", Sources: []Source{{Kind: KindHelm, Bundles: []digest.Digest{digest.Of([]byte("chart"))}}}}
	spec.App.Spec.Destination = v1alpha1.Destination{Name: "east", Namespace: "web"}
	spec.App.Spec.Source = &v1alpha1.Source{Path: "web", Helm: &v1alpha1.Helm{ValuesObject: v1alpha1.Values{"a": "b", "appSet": "web"}}}
	edit(spec)
	return spec
}

func TestWhatEachKindOfChangeAlters(t *testing.T) {
	encode := func(spec *Spec) []byte {
		encoded, err := spec.Encode()
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	before := example(func(*Spec) {})
	for name, c := range map[string]struct {
		edit                  func(*Spec)
		sameContent, onlyName bool
	}{
		"the AppSet":            {func(s *Spec) { s.AppSet = "website" }, true, true},
		"the AppSet and policy": {func(s *Spec) { s.AppSet, s.Ephemeral = "site", true }, true, false},
		"the project":           {func(s *Spec) { s.App.Spec.Project = "retail" }, true, false},
		"a label":               {func(s *Spec) { s.App.Metadata.Labels = map[string]string{"a": "b"} }, true, false},
		"the cluster":           {func(s *Spec) { s.App.Spec.Destination.Name = "west" }, true, false},
		"the namespace":         {func(s *Spec) { s.App.Spec.Destination.Namespace = "site" }, false, false},
		"a file":                {func(s *Spec) { s.Sources[0].Bundles[0] = digest.Of(nil) }, false, false},
		"a value of that name":  {func(s *Spec) { s.App.Spec.Source.Helm.ValuesObject["appSet"] = "site" }, false, false},
	} {
		after := example(c.edit)
		if same, only := after.ContentID() == before.ContentID(), DifferOnlyInAppSet(encode(before), encode(after)); same != c.sameContent || only != c.onlyName {
			t.Errorf("%s: the content is the same: %t; only the set's name differs: %t", name, same, only)
		}
	}
}

func TestAFieldOfALaterReleaseIsRefused(t *testing.T) {
	for _, encoded := range []string{`{"suspended":true}`, `{"app":{"spec":{"syncPolicy":{"suspended":true}}}}`} {
		if _, err := Decode([]byte(encoded)); err == nil || !strings.Contains(err.Error(), "suspended") || !strings.Contains(err.Error(), "upgrade the agent") {
			t.Errorf("%s gave %v", encoded, err)
		}
	}
}

func TestASpecNeedsTheLevelOfTheLatestFieldThatItSets(t *testing.T) {
	type part struct {
		Plain string
		Later *bool `level:"3"`
	}
	type whole struct {
		Parts []part
		One   *part
		Next  string `level:"2"`
	}
	for want, value := range map[int]whole{
		1: {Parts: []part{{Plain: "x"}}, One: &part{}},
		2: {Next: "x"},
		3: {Next: "x", Parts: []part{{}, {Later: new(false)}}},
	} {
		if got := levelOf(reflect.ValueOf(value)); got != want {
			t.Errorf("%+v needs level %d, want %d", value, got, want)
		}
	}
}

// A field without a level would be sent to agents that refuse it, or in the first release skip it.
func TestEveryFieldThatTheFirstReleaseLacksHasALevel(t *testing.T) {
	listed, err := os.ReadFile("testdata/level-1.txt")
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	var visit func(of reflect.Type, path string)
	visit = func(of reflect.Type, path string) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(of.Elem(), path)
		case reflect.Struct:
			for field := range of.Fields() {
				name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
				if tag, tagged := field.Tag.Lookup(levelTag); !tagged {
					found = append(found, path+"."+name)
					visit(field.Type, path+"."+name)
				} else if level, _ := strconv.Atoi(tag); level < 2 || level > event.Protocol || !strings.Contains(options, "omit") {
					t.Errorf("%s.%s must be left out when empty, and have a level from 2 to %d", path, name, event.Protocol)
				}
			}
		default:
		}
	}
	visit(reflect.TypeFor[Spec](), "")
	for _, path := range found {
		if !slices.Contains(strings.Fields(string(listed)), path) {
			t.Errorf("%s needs a level tag", path)
		}
	}
	for path := range strings.FieldsSeq(string(listed)) {
		if !slices.Contains(found, path) {
			t.Errorf("%s is gone, and older principals' specs have it", path)
		}
	}
}
