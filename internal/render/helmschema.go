package render

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/hubward/hubward/internal/kube/manifest"
)

const schemaURL = "file:///values.schema.json"

// checkSchemas checks final values against the values.schema.json of a chart and of its subcharts.
func (r *renderer) checkSchemas(root *loadedChart, chart *helmchart.Chart, values map[string]any, sealed sealedValues) error {
	if len(chart.Schema) > 0 {
		file := root.fileOf(chart.Schema)
		schema, err := r.compileSchema(file, chart.Schema)
		if err != nil {
			return err
		}
		err = schema.Validate(withPlainNumbers(values))
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok && !sealed.excuse(invalid) {
			faults := r.schemaFaults(nil, invalid)
			slices.Sort(faults)
			return manifest.Problemf(file, 0, "the values do not fit the chart's schema: %s", strings.Join(slices.Compact(faults), "; "))
		} else if err != nil && !ok {
			return manifest.Problemf(file, 0, "%v", err)
		}
	}
	for _, subchart := range chart.Dependencies() {
		if its, ok := values[subchart.Name()].(map[string]any); ok {
			if err := r.checkSchemas(root, subchart, its, sealed); err != nil {
				return err
			}
		}
	}
	return nil
}

// refusingLoader loads no schema, and remembers the last that was asked for.
type refusingLoader struct{ asked string }

func (l *refusingLoader) Load(url string) (any, error) {
	l.asked = url
	return nil, errors.New("schemas are not fetched")
}

// compileSchema leaves out each reference to a schema elsewhere, and says so.
func (r *renderer) compileSchema(file string, text []byte) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		if _, syntax := manifest.Documents(file, text); syntax != nil {
			return nil, syntax
		}
		return nil, manifest.Problemf(file, 0, "invalid JSON: %v", err)
	}
	compile := func() (*jsonschema.Schema, string, error) {
		compiler, loader := jsonschema.NewCompiler(), new(refusingLoader)
		compiler.UseLoader(loader)
		if err := compiler.AddResource(schemaURL, document); err != nil {
			return nil, "", err
		}
		schema, err := compiler.Compile(schemaURL)
		return schema, loader.asked, err
	}
	schema, asked, err := compile()
	if asked != "" {
		r.warnf("%s refers to other schemas, which are not fetched: the values that they describe go unchecked", file)
		dropReferences(document)
		schema, _, err = compile()
	}
	if err != nil {
		return nil, manifest.Problemf(file, 0, "invalid schema: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return schema, nil
}

func dropReferences(node any) {
	switch typed := node.(type) {
	case []any:
		for _, item := range typed {
			dropReferences(item)
		}
	case map[string]any:
		for key, item := range typed {
			url, isText := item.(string)
			if isText && (key == "$ref" && !strings.HasPrefix(url, "#") || key == "$schema" && !strings.Contains(url, "json-schema.org/")) {
				delete(typed, key)
			}
			dropReferences(item)
		}
	}
}

// schemaFaults describes each failure without the value, which may be a password.
func (r *renderer) schemaFaults(faults []string, invalid *jsonschema.ValidationError) []string {
	for _, cause := range invalid.Causes {
		faults = r.schemaFaults(faults, cause)
	}
	if len(invalid.Causes) > 0 {
		return faults
	}
	var fault string
	switch typed := invalid.ErrorKind.(type) {
	case *kind.Pattern:
		fault = fmt.Sprintf("does not match pattern %q", typed.Want)
	case *kind.Format:
		fault = "is not a valid " + typed.Want
	default:
		fault = typed.LocalizedString(message.NewPrinter(language.English))
	}
	if text, replaced := discreetFault(invalid.ErrorKind); replaced && r.seesSecrets() {
		fault = text
	}
	return append(faults, "."+strings.Join(invalid.InstanceLocation, ".")+": "+fault)
}
