package render

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

var sprigFunctions = sync.OnceValue(sprig.TxtFuncMap)

// varyingFunctions can answer the same arguments differently.
var varyingFunctions = []string{
	"ago", "bcrypt", "encryptAES", "genCA", "genCAWithKey", "genPrivateKey", "genSelfSignedCert", "genSelfSignedCertWithKey",
	"genSignedCert", "genSignedCertWithKey", "htpasswd", "now", "randAlpha", "randAlphaNum", "randAscii", "randBytes", "randInt",
	"randNumeric", "shuffle", "uuidv4",
}

// templateFunctions returns the functions that take the place of Helm's own.
func (r *renderer) templateFunctions(ctx context.Context, chart *loadedChart) template.FuncMap {
	functions := template.FuncMap{
		"lookup": func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			found, err := r.lookup(ctx, apiVersion, kind, namespace, name)
			if err != nil {
				return nil, err
			}
			return chart.withOwnDefinitions(found, apiVersion, kind, name), nil
		},
		enterFunction: r.enterTemplate(chart),
		"keys":        sortedKeys,
		"values":      sortedValues,
	}
	for _, name := range varyingFunctions {
		function := reflect.ValueOf(sprigFunctions()[name])
		functions[name] = reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
			return r.draw(name, function, args)
		}).Interface()
	}
	return functions
}

// sortedKeys and sortedValues replace sprig's, whose random order would make each render differ.
func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := make([]any, 0, len(dict))
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
