package agentmanifest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// readValues reads a values file as Helm does, but refuses a blank file and a repeated key, since what either loses
// may be all that confines the agent.
func readValues(chart *helmchart.Chart, content []byte) (map[string]any, error) {
	if content == nil {
		return nil, nil
	} else if document.IsBlank(content) {
		return nil, errors.New("the file is blank; to take the chart's defaults, leave --values out")
	}
	documents, err := document.Parse("", content)
	if problem, isProblem := errors.AsType[v1alpha1.Problem](err); isProblem {
		return nil, atLine(problem.Line, problem.Message)
	}
	given, err := loader.LoadValues(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	merged, err := commonutil.CoalesceValues(chart, given)
	if err != nil {
		return nil, err
	}
	faults, err := checkSchema(chart.Schema, merged)
	for _, fault := range faults {
		err = errors.Join(err, atLine(lineOf(documents, fault.Path), fault.Error()))
	}
	return given, err
}

func atLine(line int, text string) error { return fmt.Errorf("line %d: %s", max(line, 1), text) }

// lineOf finds a value in the last document that has it.
func lineOf(documents []*document.Node, path []string) int {
	for _, node := range slices.Backward(documents) {
		if node.Get(path...) != nil {
			return node.LineOf(path...)
		}
	}
	return 0
}

// checkSchema finds what Helm's own check would, and adds the nearest right name.
func checkSchema(text []byte, merged map[string]any) (faults []*document.FieldError, err error) {
	const url = "file:///values.schema.json"
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(url, parsed); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(url)
	if err != nil {
		return nil, err
	}
	err = schema.Validate(merged)
	invalid, isInvalid := errors.AsType[*jsonschema.ValidationError](err)
	if !isInvalid {
		return nil, err
	}
	faults = faultsOf(compiler, invalid)
	slices.SortFunc(faults, func(a, b *document.FieldError) int { return strings.Compare(a.Error(), b.Error()) })
	return faults, nil
}

func faultsOf(compiler *jsonschema.Compiler, invalid *jsonschema.ValidationError) (faults []*document.FieldError) {
	for _, cause := range invalid.Causes {
		faults = append(faults, faultsOf(compiler, cause)...)
	}
	if len(faults) > 0 {
		return faults
	}
	add := func(text string, key ...string) {
		faults = append(faults, &document.FieldError{Path: slices.Concat(invalid.InstanceLocation, key), Message: text})
	}
	switch typed := invalid.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		known := maps.Keys(compiler.MustCompile(invalid.SchemaURL).Properties)
		for _, key := range typed.Properties {
			add("the agent's chart has no such value"+values.Suggest(key, known), key)
		}
	case *kind.Required:
		for _, key := range typed.Missing {
			add("needs a value, and cannot be blank or null", key)
		}
	default:
		add(typed.LocalizedString(message.NewPrinter(language.English)))
	}
	return faults
}
