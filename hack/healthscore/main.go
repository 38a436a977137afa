// Command healthscore compares Hubward's verdicts with those recorded for saved objects. Its argument is a folder laid
// out as Argo CD's resource_customizations is: each health_test.yaml lists files beside it, and their verdicts.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// sample is a saved object, with what was recorded for it and what Hubward says.
type sample struct {
	file, recorded string
	verdict        health.Verdict
}

func main() {
	list := flag.Bool("list", false, "also list each object whose verdicts differ")
	only := flag.String("only", "", "count only the files whose path matches this regular expression")
	flag.Parse()
	if err := run(os.Stdout, flag.Arg(0), *only, *list); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, dir, only string, list bool) error {
	if dir == "" {
		return errors.New("name a folder, as in: make health-score DIR=argo-cd/resource_customizations")
	}
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	var samples []sample
	tree := os.DirFS(dir)
	err = fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Base(name) != "health_test.yaml" || !wanted.MatchString(name) {
			return err
		}
		some, err := judge(tree, name)
		samples = append(samples, some...)
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if len(samples) == 0 {
		return fmt.Errorf("%s has no health_test.yaml that lists an object", dir)
	}
	for _, one := range samples {
		if list && one.recorded != string(one.verdict.Health) {
			fmt.Fprintf(out, "%s as %s: %s: %s: %.120q\n", one.recorded, one.verdict.Health, one.file, one.verdict.Rule, one.verdict.Message)
		}
	}
	return tabulate(out, samples)
}

func judge(tree fs.FS, index string) ([]sample, error) {
	var listed struct {
		Tests []struct {
			InputPath    string
			HealthStatus struct{ Status string }
		}
	}
	if err := read(tree, index, &listed); err != nil {
		return nil, err
	}
	var samples []sample
	for _, test := range listed.Tests {
		file, object := path.Join(path.Dir(index), test.InputPath), &unstructured.Unstructured{}
		if err := read(tree, file, object); err != nil {
			return nil, err
		}
		samples = append(samples, sample{file, test.HealthStatus.Status, (*health.Rules)(nil).Of(object)})
	}
	return samples, nil
}

func read[T any](tree fs.FS, name string, into *T) error {
	text, err := fs.ReadFile(tree, name)
	if err != nil {
		return err
	}
	if err := yaml.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func tabulate(out io.Writer, samples []sample) error {
	counts, totals := map[string]map[v1alpha1.Health]int{}, map[string]int{}
	for _, one := range samples {
		if counts[one.recorded] == nil {
			counts[one.recorded] = map[v1alpha1.Health]int{}
		}
		counts[one.recorded][one.verdict.Health]++
		totals[one.recorded]++
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RECORDED\tOBJECTS\tHEALTHY\tPROGRESSING\tDEGRADED\tUNKNOWN")
	for _, recorded := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(table, "%s\t%d", recorded, totals[recorded])
		for _, read := range []v1alpha1.Health{v1alpha1.HealthHealthy, v1alpha1.HealthProgressing, v1alpha1.HealthDegraded, v1alpha1.HealthUnknown} {
			fmt.Fprintf(table, "\t%d (%.1f%%)", counts[recorded][read], 100*float64(counts[recorded][read])/float64(totals[recorded]))
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}
