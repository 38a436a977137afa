package evaluate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
)

func names(files []source.File) (all []string) {
	for _, file := range files {
		all = append(all, file.String())
	}
	return all
}

func TestABlankOrUnendedFileIsADoubtOfThoseThatReadIt(t *testing.T) {
	e := New()
	tree := repo(files{
		"hubward.yaml": config("clusterMap: [clusters.yaml, {path: over.yaml, overrideOnly: true}]"),
		setFile: appSet("{matrix: {generators: [{clusters: {}}, {git: {files: [{path: row.yaml}]}}]}}", "web", plain,
			`layers: ["{{cluster}}.yaml", meant.yaml]`),
		"over.yaml": "\n", "row.yaml": "---\n", "a.yaml": "", "b.yaml": "size: 1", "meant.yaml": "# nothing\n", "web/templates/more.yaml": "", "unread.yaml": "",
	})
	// The second evaluation reuses the apps of the first.
	for range 2 {
		result := evaluateWith(t, e, tree, scenario{})
		got := map[string][]string{
			"blank": names(result.BlankFiles()), "unended": names(result.UnendedFiles()),
			"on a":   result.Emptied("a", list("a.yaml", "b.yaml", "gone.yaml", "over.yaml"))["web"],
			"on b":   result.Emptied("b", list("a.yaml", "b.yaml", "row.yaml"))["web"],
			"in app": result.Clusters["a"].Apps[0].Emptied(list("a.yaml", "web/templates/more.yaml")),
			"none":   result.Emptied("a", nil)["web"],
		}
		want := map[string][]string{
			"blank": list("a.yaml", "over.yaml", "row.yaml", "web/templates/more.yaml"), "unended": list("b.yaml"),
			"on a":   list("a.yaml is now blank", "over.yaml is now blank"),
			"on b":   list("b.yaml has been cut off in the middle of a line", "row.yaml is now blank"),
			"in app": list("web/templates/more.yaml is now blank"),
			"none":   nil,
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestANearMissIsAWarningAndADoubtWhereItMayDelete(t *testing.T) {
	const selected, fleet = "clusters: {selector: {matchLabels: {env: prod}}}", "east: {env: prod}\nnorth: {env: prod}\n"
	merged := func(name string) string {
		return "merge: {mergeKeys: [cluster], generators: [{clusters: {}}, {list: {elements: [{cluster: '" + name + "'}]}}]}"
	}
	const rowFiles = "matrix: {generators: [{git: {files: [{path: rows/*.yaml}, {path: rows/old.*, exclude: true}]}}, {clusters: {}}]}"
	for name, test := range map[string]struct {
		generator, clusters, file string
		// want is part of the doubt on east, and everywhere says that north has it too.
		want       string
		everywhere bool
	}{
		"a value":          {generator: selected, clusters: "east: {env: Prod}\nnorth: {env: prod}\n", want: `cluster east: env: "Prod"`},
		"a value left out": {generator: selected, clusters: "east:\n  env:\nnorth: {env: prod}\n", want: "cluster east: env has no value"},
		"no space":         {generator: selected, clusters: "east: {zone: a, env:prod}\nnorth: {env: prod}\n", want: "cluster east: env has no value"},
		"a key in a path": {
			generator: "matrix: {generators: [{clusters: {}}, {git: {files: [{path: '{{env}}/*.yaml'}]}}]}", file: "prod/a.yaml",
			clusters: "east: {env: Prod}\nnorth: {env: prod}\n", want: `the pattern "Prod/*.yaml" misses prod`, everywhere: true,
		},
		"a null":            {generator: selected, clusters: "east: {env: null}\nnorth: {env: prod}\n"},
		"a merge key":       {generator: merged("East "), clusters: fleet, want: `cluster east: merge: the row with cluster="East "`},
		"a misspelt name":   {generator: merged("eats"), clusters: fleet, want: `cluster east: merge: the row with cluster="eats"`},
		"a retired cluster": {generator: merged("retired"), clusters: fleet},
		"an extension":      {generator: rowFiles, clusters: fleet, file: "rows/a.YAML", want: `file rows/a.YAML: the pattern "rows/*.yaml"`, everywhere: true},
		"a short extension": {generator: rowFiles, clusters: fleet, file: "rows/a.yml", want: "file rows/a.yml", everywhere: true},
		"an excluded file":  {generator: rowFiles, clusters: fleet, file: "rows/old.yml"},
	} {
		t.Run(name, func(t *testing.T) {
			own := files{setFile: appSet(test.generator, "web", plain, "ephemeral: true"), "clusters.yaml": test.clusters}
			if test.file != "" {
				own[test.file] = "{}"
			}
			result := evaluateWith(t, New(), repo(own), scenario{})
			east, north := strings.Join(result.NearMisses("east")["web"], "\n"), result.NearMisses("north")
			if !strings.Contains(east, test.want) || (east == "") != (test.want == "") || (north != nil) != test.everywhere {
				t.Errorf("east has %q and north %q, want %q", east, north, test.want)
			}
			if test.want != "" && !strings.Contains(fmt.Sprint(result.Problems), test.want) {
				t.Errorf("no warning among %v", result.Problems)
			}
		})
	}
}

func TestAnAbridgedListOfDoubtsChangesWithAnyOfThem(t *testing.T) {
	reasons := make([]string, 3*limit.PlanReasons)
	for i := range reasons {
		reasons[i] = fmt.Sprint(i)
	}
	before := abridged(reasons)
	reasons[len(reasons)-1] = "another"
	if after := abridged(reasons); len(after) != limit.PlanReasons || cmp.Equal(before, after) {
		t.Errorf("%q became %q", before, after)
	}
}
