package kubeschema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/hubward/hubward/internal/limit"
)

// Definition is a CustomResourceDefinition. It is safe for concurrent use.
type Definition struct {
	read func() (*definitionSpec, error)
}

// NewDefinition takes the JSON of a definition's spec, and reads it only once an object needs it.
func NewDefinition(spec []byte) *Definition {
	return &Definition{sync.OnceValues(func() (*definitionSpec, error) {
		parsed := new(definitionSpec)
		return parsed, utiljson.Unmarshal(spec, parsed)
	})}
}

type definitionSpec struct {
	PreserveUnknownFields bool             `json:"preserveUnknownFields"`
	Versions              []definedVersion `json:"versions"`
}

type definedVersion struct {
	Name       string `json:"name"`
	Served     bool   `json:"served"`
	Deprecated bool   `json:"deprecated"`
	Schema     struct {
		Root *node `json:"openAPIV3Schema"`
	} `json:"schema"`
	Subresources struct {
		Status *struct{} `json:"status"`
	} `json:"subresources"`
}

// node is a schema without what is only for reading. The API server's own validator would bring a second copy of CEL,
// and patterns that every agent would compile as it starts.
type node struct {
	Type     string `json:"type"`
	Format   string `json:"format"`
	Nullable bool   `json:"nullable"`
	Default  any    `json:"default"`
	Enum     []any  `json:"enum"`

	Properties    map[string]*node `json:"properties"`
	Additional    *additional      `json:"additionalProperties"`
	Required      []string         `json:"required"`
	MinProperties *int             `json:"minProperties"`
	MaxProperties *int             `json:"maxProperties"`

	Items    *node `json:"items"`
	MinItems *int  `json:"minItems"`
	MaxItems *int  `json:"maxItems"`

	Pattern   string `json:"pattern"`
	MinLength *int   `json:"minLength"`
	MaxLength *int   `json:"maxLength"`

	Minimum          *float64 `json:"minimum"`
	Maximum          *float64 `json:"maximum"`
	ExclusiveMinimum bool     `json:"exclusiveMinimum"`
	ExclusiveMaximum bool     `json:"exclusiveMaximum"`
	MultipleOf       float64  `json:"multipleOf"`

	AllOf []*node `json:"allOf"`
	AnyOf []*node `json:"anyOf"`
	OneOf []*node `json:"oneOf"`
	Not   *node   `json:"not"`

	PreservesUnknown bool     `json:"x-kubernetes-preserve-unknown-fields"`
	Embedded         bool     `json:"x-kubernetes-embedded-resource"`
	IntOrString      bool     `json:"x-kubernetes-int-or-string"`
	ListType         string   `json:"x-kubernetes-list-type"`
	ListKeys         []string `json:"x-kubernetes-list-map-keys"`
	Rules            []rule   `json:"x-kubernetes-validations"`

	compile sync.Once
	pattern *regexp.Regexp
}

// additional is the schema of a map's values. For a plain true or false it is an empty one, as it is to the server.
type additional struct{ node }

// UnmarshalJSON reads a schema or a boolean.
func (a *additional) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	return utiljson.Unmarshal(data, &a.node)
}

// member returns the schema of a key, or nil.
func (n *node) member(key string) (*node, Step) {
	if declared := n.Properties[key]; declared != nil {
		return declared, Step{Key: key}
	} else if n.Additional != nil {
		return &n.Additional.node, Step{Key: key, Free: true}
	}
	return nil, Step{Key: key, Free: true}
}

// matches passes anything if the pattern is invalid, for which the server refuses the definition.
func (n *node) matches(text string) bool {
	n.compile.Do(func() { n.pattern, _ = regexp.Compile(n.Pattern) })
	return n.pattern == nil || n.pattern.MatchString(text)
}

// Custom checks an object against its definition, as for its creation. It does not change the object.
func (c *Checker) Custom(definition *Definition, version string, object map[string]any) Result {
	spec, err := definition.read()
	if err != nil || spec.PreserveUnknownFields {
		return Result{Gap: GapSchema}
	}
	visit := customWalk{typedWalk: typedWalk{Checker: c}}
	at := slices.IndexFunc(spec.Versions, func(one definedVersion) bool { return one.Name == version && one.Served })
	if at < 0 {
		visit.add(Fault{Text: "its CustomResourceDefinition does not serve " + version + spec.alternatives()}, Step{Key: "apiVersion"})
		return visit.Result
	}
	served := spec.Versions[at]
	if served.Deprecated {
		visit.add(Fault{Text: "its CustomResourceDefinition calls " + version + " deprecated" + spec.alternatives(), Warning: true}, Step{Key: "apiVersion"})
	}
	root := served.Schema.Root
	if root == nil {
		return Result{Gap: GapSchema}
	}
	settled := visit.settleMembers(root, object, scope{root: true})
	if served.Subresources.Status != nil {
		delete(settled, "status")
	}
	if visit.check(root, settled); visit.steps > limit.SchemaSteps {
		text := fmt.Sprintf("the object is not checked, as that takes more than the limit of %d steps", limit.SchemaSteps)
		return Result{Faults: []Fault{{Text: text, Warning: true}}, Gap: GapLimit}
	}
	return visit.sorted()
}

func (s *definitionSpec) alternatives() string {
	var names []string
	for _, version := range s.Versions {
		if version.Served && !version.Deprecated {
			names = append(names, version.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return ": use " + strings.Join(names, " or ")
}

// customWalk compares an object with a definition's schema, and its metadata with the Go type.
type customWalk struct {
	typedWalk
	steps int
}

// spend reports whether the walk may go on. Defaults within defaults can make an object of any size.
func (w *customWalk) spend(steps int) bool {
	w.steps += steps
	return w.steps <= limit.SchemaSteps
}
