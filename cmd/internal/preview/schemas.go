package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/cmd/internal/kubeschema"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

// GapUnknownValues is for an object whose verdict rests on values that are encrypted, or that only its cluster has.
const GapUnknownValues kubeschema.Gap = "unknownValues"

// Unchecked counts the objects of a kind that were not checked against a schema, or only in part.
type Unchecked struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Reason     kubeschema.Gap `json:"reason"`
	Objects    int            `json:"objects"`
}

// schemas checks a fleet's objects, equal ones once. A built-in object is judged as its app is rendered, and a custom
// one is kept until all definitions are known.
type schemas struct {
	checker *kubeschema.Checker
	// specimens and defined go by an object's content, and specs by that of a definition's spec.
	specimens memo.Cache[digest.Digest, *specimen]
	defined   memo.Cache[digest.Digest, *kubeschema.Definition]
	specs     memo.Cache[digest.Digest, *kubeschema.Definition]
}

// specimen is what is kept of an object's content.
type specimen struct {
	kind schema.GroupVersionKind
	// result is final unless there is a custom object, as JSON.
	result   kubeschema.Result
	custom   []byte
	verdicts memo.Cache[*kubeschema.Definition, kubeschema.Result]
}

// inspection is what is kept of a render for its schemas.
type inspection struct {
	// sound counts the objects of which there is no more to say.
	sound       int
	open        []*openObject
	definitions []definedKind
	standIns    standIns
	// secrets are the values that were decrypted.
	secrets []string
}

type openObject struct {
	*specimen
	key   manifest.Key
	place render.Place
	// findings go by the definition, which is nil if there is none.
	findings memo.Cache[*kubeschema.Definition, finding]
}

type definedKind struct {
	kind       schema.GroupKind
	definition *kubeschema.Definition
}

// inspect adds an object to what is known of its app, and returns its claim. The object is not whole afterwards.
func (s *schemas) inspect(app *inspection, object *unstructured.Unstructured, place render.Place) (claim, error) {
	key := manifest.KeyOf(object)
	// The key has the namespace, which may yet turn out not to apply.
	object.SetNamespace("")
	encoded, err := json.Marshal(object.Object)
	if err != nil {
		return claim{}, fmt.Errorf("%s: %w", key, err)
	}
	content := digest.Of(encoded)
	if kind, _, isDefinition := render.DefinedKind(object); isDefinition {
		definition, err := s.defined.Get(content, func() (*kubeschema.Definition, error) { return s.definitionIn(object) })
		if err != nil {
			return claim{}, fmt.Errorf("%s: %w", key, err)
		}
		app.definitions = append(app.definitions, definedKind{kind, definition})
	}
	checked, err := s.specimens.Get(content, func() (*specimen, error) { return s.newSpecimen(object, encoded), nil })
	if checked == nil {
		app.sound++
	} else {
		named := key
		named.Name = cmp.Or(key.Name, object.GetGenerateName())
		app.open = append(app.open, &openObject{specimen: checked, key: named, place: place})
	}
	return claim{key, content}, err
}

// definitionIn gives one definition for all that differ only in their metadata.
func (s *schemas) definitionIn(object *unstructured.Unstructured) (*kubeschema.Definition, error) {
	spec, err := json.Marshal(object.Object["spec"])
	if err != nil {
		return nil, err
	}
	return s.specs.Get(digest.Of(spec), func() (*kubeschema.Definition, error) { return kubeschema.NewDefinition(spec), nil })
}

// newSpecimen gives nil for a built-in object that is sound.
func (s *schemas) newSpecimen(object *unstructured.Unstructured, encoded []byte) *specimen {
	kind := object.GroupVersionKind()
	if kind.Group == sops.UnknownGroup {
		return &specimen{kind: kind, result: kubeschema.Result{Gap: GapUnknownValues}}
	} else if !kubeschema.IsBuiltIn(kind) {
		return &specimen{kind: kind, custom: encoded}
	}
	apply.DropUnsent(object)
	if result := s.checker.BuiltIn(kind, object.Object); result.Gap != "" || len(result.Faults) > 0 {
		return &specimen{kind: kind, result: result}
	}
	return nil
}

// verdict judges a specimen by a definition, which may be nil.
func (s *schemas) verdict(of *specimen, definition *kubeschema.Definition) kubeschema.Result {
	if of.custom == nil {
		return of.result
	}
	result, err := of.verdicts.Get(definition, func() (kubeschema.Result, error) {
		if definition == nil {
			return s.checker.Undefined(of.kind), nil
		}
		object := new(unstructured.Unstructured)
		if err := utiljson.Unmarshal(of.custom, &object.Object); err != nil {
			return kubeschema.Result{}, err
		}
		apply.DropUnsent(object)
		return s.checker.Custom(definition, of.kind.Version, object.Object), nil
	})
	if err != nil {
		return kubeschema.Result{Gap: kubeschema.GapSchema}
	}
	return result
}

// kindest returns the definition that finds the fewest faults with a specimen, or nil if there is none.
func (s *schemas) kindest(to *specimen, candidates []*kubeschema.Definition) (best *kubeschema.Definition) {
	var fewest kubeschema.Result
	for _, candidate := range candidates {
		result := s.verdict(to, candidate)
		if best == nil || cmp.Or(result.Errors()-fewest.Errors(), len(result.Faults)-len(fewest.Faults)) < 0 {
			best, fewest = candidate, result
		}
		if len(fewest.Faults) == 0 {
			break
		}
	}
	return best
}

// definitions has the different definitions of each kind, in the order of their clusters and apps.
type definitions map[schema.GroupKind][]*kubeschema.Definition

func definitionsIn(summaries []summary) definitions {
	all, seen := definitions{}, map[*kubeschema.Definition]bool{}
	for _, summed := range summaries {
		for _, defined := range summed.inspection.definitions {
			if !seen[defined.definition] {
				seen[defined.definition], all[defined.kind] = true, append(all[defined.kind], defined.definition)
			}
		}
	}
	return all
}

// tally counts unchecked objects. Its keys have no count.
type tally map[Unchecked]int

// list has the commonest first.
func (t tally) list() []Unchecked {
	list := []Unchecked{}
	for entry, count := range t {
		entry.Objects = count
		list = append(list, entry)
	}
	slices.SortFunc(list, func(a, b Unchecked) int {
		return cmp.Or(b.Objects-a.Objects, cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Reason, b.Reason))
	})
	return list
}
