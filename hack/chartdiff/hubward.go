package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/inputs"
)

// way is how an app gives a chart the values of a file.
type way string

const (
	defaults   way = "with its defaults"
	asFile     way = "in valueFiles"
	inApp      way = "in an App's valuesObject"
	inArgoText way = "in an Argo CD Application's values"
)

func waysFor(file string) []way {
	switch file {
	case "":
		return []way{defaults}
	case ownValues:
		return []way{inApp, inArgoText}
	}
	return []way{asFile, inApp, inArgoText}
}

const repoURL = "https://git.example.test/charts.git"

// hubward renders a chart as a principal and an agent would.
type hubward struct {
	chart
	workers   *worker.Pool
	evaluator *evaluate.Evaluator
}

func newHubward(chart chart, workers *worker.Pool) *hubward {
	return &hubward{chart, workers, evaluate.New()}
}

var documentMark = regexp.MustCompile(`(?m)^(---|\.\.\.)[ \t]*\r?$`)

// write makes the chart the one app of its control repo.
func (h *hubward) write(file string, how way) error {
	kind, helm := "apiVersion: hubward.io/v1alpha1\nkind: App", "{}"
	if how == asFile {
		helm = "{valueFiles: [" + values.JSON(file) + "]}"
	} else if how != defaults {
		text, err := os.ReadFile(h.path(file))
		if err != nil {
			return err
		}
		if how == inArgoText {
			kind, helm = "apiVersion: argoproj.io/v1alpha1\nkind: Application", "{values: "+values.JSON(string(text))+"}"
		} else {
			const indent = "\n        "
			helm = "\n      valuesObject:" + indent + strings.ReplaceAll(documentMark.ReplaceAllString(strings.TrimSuffix(string(text), "\n"), ""), "\n", indent)
		}
	}
	app := fmt.Sprintf("%s\nmetadata: {name: %s}\nspec:\n  project: default\n  destination: {name: only, namespace: %s}\n  source:\n    repoURL: %s\n    path: %s\n    helm: %s\n",
		kind, releaseName, namespace, repoURL, chartDir, helm)
	settings := "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec: {appSets: [app.yaml], repoURLs: ['" + repoURL + "']}\n"
	var err error
	for name, text := range map[string]string{"app.yaml": app, "hubward.yaml": settings, "clusters.yaml": "only: {}\n"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(h.repo, name), []byte(text), 0o600))
	}
	return err
}

// neverFetching keeps others' charts from sending this tool to the network.
type neverFetching struct{ *inputs.Round }

func (neverFetching) Chart(context.Context, source.ChartRef) (*source.Chart, error) {
	return nil, errors.New("dependencies are not fetched")
}

// evaluate returns what an agent would be sent, or why it would be sent nothing.
func (h *hubward) evaluate(ctx context.Context) (render.Request, error) {
	round, err := inputs.Offline(ctx, inputs.OfflineConfig{RepoDir: h.repo})
	if err != nil {
		return render.Request{}, err
	}
	defer round.Close()
	fleet, err := h.evaluator.Evaluate(ctx, round.Control(), neverFetching{round}, evaluate.Options{Workers: h.workers})
	if err != nil {
		return render.Request{}, err
	}
	cluster := fleet.Clusters["only"]
	if cluster == nil || len(cluster.Apps) == 0 {
		return render.Request{}, fmt.Errorf("no app: %v", fleet.Problems)
	}
	spec, err := appspec.Decode(cluster.Apps[0].Spec)
	// Helm does not know the scope of a kind either, so on both sides every object has a namespace.
	scope := func(schema.GroupKind) (namespaced, known bool) { return true, true }
	return render.Request{Spec: spec, Bundles: fleet.Bundles, Cluster: render.Cluster{KubeVersion: kubeVersion, Scope: scope}}, err
}

func (h *hubward) render(ctx context.Context, request render.Request) rendering {
	result, err := render.Isolate(h.workers).App(ctx, request)
	if err != nil {
		return rendering{refusal: err}
	}
	objects := result.Objects
	for _, hook := range result.Hooks {
		objects = append(objects, hook.Object)
	}
	return rendering{objects: objects}
}
