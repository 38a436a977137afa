package docs

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/testkit/manual"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var (
	ourGroup = regexp.MustCompile(`(?m)^apiVersion: hubward\.io/`)
	kindLine = regexp.MustCompile(`(?m)^kind: (\w+)`)
)

func TestDocumentsOfOurKindsLoad(t *testing.T) {
	for _, page := range manual.Pages(t) {
		for _, block := range page.Blocks {
			_, invalid := block.Attributes["invalid"]
			if block.Language != "yaml" || invalid || block.Attributes["excerpt"] != "" {
				continue
			}
			for text := range strings.SplitSeq(block.Text, "\n---\n") {
				if err := load(text); err != nil {
					t.Errorf("%s: %v", block.Position, err)
				}
			}
		}
	}
}

func TestAMistakeInADocumentIsNoticed(t *testing.T) {
	for _, kind := range []string{"ControlRepo", "AppSet", "App", "Project", "ExecPlugin", "Cluster", "Nonsense"} {
		if load("apiVersion: hubward.io/v1alpha1\nkind: "+kind+"\nspec: {nonsense: 1}\n") == nil {
			t.Errorf("a wrong %s loaded", kind)
		}
	}
}

// load reads a document as the product would, if it is of one of our kinds.
func load(text string) error {
	kind := kindLine.FindStringSubmatch(text)
	if kind == nil || !ourGroup.MatchString(text) {
		return nil
	}
	switch kind[1] {
	case v1alpha1.KindControlRepo:
		return loadRepo(controlrepo.ConfigFile, text)
	case v1alpha1.KindAppSet, v1alpha1.KindProject:
		return loadRepo("appsets/example.yaml", text)
	case v1alpha1.KindApp:
		return decode(text, new(v1alpha1.App))
	case "ExecPlugin":
		return decode(text, new(v1alpha1.ExecPlugin))
	case "Cluster":
		return yaml.UnmarshalStrict([]byte(text), new(v1alpha1.Cluster))
	case "AppSetState":
		return yaml.UnmarshalStrict([]byte(text), new(v1alpha1.AppSetState))
	}
	return fmt.Errorf("there is no kind %s", kind[1])
}

func decode[Kind any](text string, into *Kind) error {
	nodes, err := document.Parse("example.yaml", []byte(text))
	if err != nil {
		return err
	}
	return document.Decode(nodes[0].Value, into)
}

func loadRepo(path, text string) error {
	tree := filetree.Files(map[string]string{path: text})
	loader := &controlrepo.Loader{Documents: new(document.Cache)}
	config, err := loader.Config(tree)
	if err != nil {
		return err
	}
	config.IsControl = func(url string) bool { return url == "" }
	documents := loader.AppSets(tree, config, new(controlrepo.ClusterMap))
	for _, problem := range documents.Unreadable {
		err = errors.Join(err, problem)
	}
	for _, team := range documents.Teams {
		err = errors.Join(err, team.Err)
	}
	for _, set := range documents.Sets {
		if set.Err != nil {
			err = errors.Join(err, set.Err)
		}
	}
	return err
}
