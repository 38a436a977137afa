package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// validate checks a document against the committed schema of its kind.
func validate(t *testing.T, node *document.Node) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../schemas/" + strings.ToLower(node.Get("kind").Text()) + ".json")
	if err != nil {
		t.Fatal(err)
	}
	instance, err := jsonschema.UnmarshalJSON(strings.NewReader(values.JSON(node.Value)))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(instance)
}

func TestEveryExampleFitsItsSchema(t *testing.T) {
	checked := 0
	err := filepath.WalkDir("../../examples", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !document.IsDocument(name) {
			return err
		}
		content, err := os.ReadFile(name)
		// A chart's templates are not YAML yet.
		documents, _ := document.Parse(name, content)
		for _, node := range documents {
			if node.Get("apiVersion").Text() == v1alpha1.APIVersion {
				checked++
				if err := validate(t, node); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d documents: %v", checked, err)
	}
}

func TestTemplatesFitAnyFieldButMistakesDoNot(t *testing.T) {
	for spec, valid := range map[string]bool{
		`template: {metadata: {name: a}, spec: {dependsOn: "{{needs}}", syncPolicy: {prune: "{{prune}}"}}}`: true,
		`layers: [a.yaml, {path: b.yaml, optional: true}]`:                                                  true,
		`rollout: {waves: [{name: a, soak: 10m, maxInFlight: 25%, selector: {matchLabels: {ring: 1}}}]}`:    true,
		`template: {metadata: {name: a}, spec: {syncPolicy: {prune: sometimes}}}`:                           false,
		`template: {metadata: {name: a}, spec: {sorce: {}}}`:                                                false,
		`ephemeral: "{{short}}"`:                    false,
		`rollout: {waves: [{name: a, soak: soon}]}`: false,
	} {
		text := "apiVersion: hubward.io/v1alpha1\nkind: AppSet\nmetadata: {name: a}\nspec:\n  generators: [clusters: {}]\n  " + spec
		documents, err := document.Parse("set.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if err := validate(t, documents[0]); (err == nil) != valid {
			t.Errorf("%s: valid should be %v: %v", spec, valid, err)
		}
	}
}
