package evaluate_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// The digests are those that release 1 gives, so there is no flag to rewrite them. Were one to change, an upgrade of the
// principal would send such apps to every fleet as new content.
func TestAnUnchangedAppKeepsTheDigestsOfRelease1(t *testing.T) {
	t.Parallel()
	content := bundletest.Files(readGolden(t, "repo.txtar"))
	maps.Copy(content, largeManifests())
	// The one kustomization reads a file outside its directory, which an ephemeral set's no longer may. Its bundles are still compared.
	content["appsets/features.yaml"] = strings.Replace(content["appsets/features.yaml"], "  ephemeral: true\n", "", 1)
	control := filetree.Files(content)
	inputs := bundletest.Control(control)
	inputs.Trees["https://git.example.test/other.git"] = filetree.Files(filesBelow(content, "other/"))
	published := source.ChartRef{RepoURL: "https://charts.example.test", Name: "cache", Version: "2.0.1"}
	inputs.Charts[published] = bundletest.Archive(t, filesBelow(content, "published/"))

	result, err := evaluate.New().Evaluate(t.Context(), control, inputs, evaluate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var digests, specs strings.Builder
	for _, cluster := range slices.Sorted(maps.Keys(result.Clusters)) {
		for _, app := range result.Clusters[cluster].Apps {
			spec := app.Spec
			if app.AppSet == "features" {
				spec = asEphemeral(t, spec)
			} else if app.Name == "alone" {
				spec = withOwnIgnoreRules(t, spec)
			}
			fmt.Fprintf(&specs, "%s\n", spec)
			fmt.Fprintf(&digests, "%s/%s spec %s\n", cluster, app.Name, digest.Of(spec))
			for _, bundle := range app.Bundles {
				fmt.Fprintf(&digests, "%s/%s bundle %s\n", cluster, app.Name, bundle)
			}
		}
	}
	if diff := cmp.Diff(readGolden(t, "digests.txt"), digests.String()); diff != "" {
		t.Errorf("digests (-release 1 +now):\n%s\nproblems: %v", diff, result.Problems)
	}
	// The specs say why a digest differs.
	if diff := cmp.Diff(readGolden(t, "specs.jsonl"), specs.String()); diff != "" {
		t.Errorf("specs (-release 1 +now):\n%s", diff)
	}
}

func asEphemeral(t *testing.T, encoded []byte) []byte {
	t.Helper()
	spec, err := appspec.Decode(encoded)
	if err == nil {
		spec.Ephemeral, spec.Permit = true, &v1alpha1.Permit{Namespaces: []string{spec.App.Spec.Destination.Namespace}}
		encoded, err = spec.Encode()
	}
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// withOwnIgnoreRules takes back the two fields that give an Application's ignoreDifferences their meaning in Argo CD.
func withOwnIgnoreRules(t *testing.T, encoded []byte) []byte {
	t.Helper()
	spec, err := appspec.Decode(encoded)
	if err == nil {
		spec.App.Spec.IgnoreDifferences[0].Globs, spec.App.Spec.SyncPolicy.RespectIgnoreDifferences = false, nil
		encoded, err = spec.Encode()
	}
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func readGolden(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/golden/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func filesBelow(content map[string]string, dir string) map[string]string {
	found := map[string]string{}
	for name, text := range content {
		if name, below := strings.CutPrefix(name, dir); below {
			found[name] = text
		}
	}
	return found
}

// largeManifests returns 2 MiB with repeats at every distance, on which another compressor, level or window gives other bytes.
func largeManifests() map[string]string {
	random := rand.NewPCG(1, 1)
	words := make([]string, 20_000)
	for i := range words {
		words[i] = fmt.Sprintf("%x", random.Uint64()>>(random.Uint64()%56))
	}
	manifests := map[string]string{}
	for file := range 8 {
		var text strings.Builder
		fmt.Fprintf(&text, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: large-%d}\ndata:\n", file)
		for key := 0; text.Len() < 256<<10; key++ {
			start := random.Uint64() % uint64(len(words)-16)
			fmt.Fprintf(&text, "  key-%d: %q\n", key, strings.Join(words[start:start+1+random.Uint64()%16], " "))
		}
		manifests[fmt.Sprintf("large/%d.yaml", file)] = text.String()
	}
	return manifests
}
