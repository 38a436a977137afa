// Package agentmanifest renders the agent's Helm chart, so that a cluster can join with kubectl alone.
package agentmanifest

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/hubward/hubward/install"
)

const namespaceManifest = `apiVersion: v1
kind: Namespace
metadata:
  name: %q
  labels:
    pod-security.kubernetes.io/enforce: restricted
`

// Options say which agent to install.
type Options struct {
	Namespace string
	Token     string
	// Values is a values file for the chart, or nil.
	Values []byte
	// Image, if set, wins over Values. DefaultImage counts only where neither names one.
	Image, DefaultImage string
}

// Render returns YAML documents in an order in which they can be applied, the namespace first.
func Render(ctx context.Context, options Options) (string, error) {
	chart, err := loadChart()
	if err != nil {
		return "", err
	}
	values, err := options.chartValues(chart)
	if err != nil {
		return "", err
	}
	release := common.ReleaseOptions{Name: chart.Name(), Namespace: options.Namespace, IsInstall: true}
	scope, err := commonutil.ToRenderValues(chart, values, release, nil)
	if err != nil {
		return "", err
	}
	files, err := engine.Engine{}.RenderWithContext(ctx, chart, scope)
	if err != nil {
		return "", err
	}

	const workload = "hubward-agent/templates/deployment.yaml"
	// With the Deployment last, its pod finds the token and its permissions in place.
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return name == workload })
	var manifest strings.Builder
	fmt.Fprintf(&manifest, namespaceManifest, options.Namespace)
	for _, name := range append(names, workload) {
		if text := strings.TrimPrefix(strings.TrimSpace(files[name]), "---\n"); text != "" {
			manifest.WriteString("---\n" + text + "\n")
		}
	}
	return manifest.String(), nil
}

func (o Options) chartValues(chart *helmchart.Chart) (map[string]any, error) {
	values, err := readValues(chart, o.Values)
	if err != nil {
		return nil, err
	}
	overrides := map[string]any{"token": o.Token, "tokenSecret": ""}
	image := o.Image
	if given, _ := values["image"].(map[string]any); image == "" && given["repository"] == nil && given["tag"] == nil {
		image = o.DefaultImage
	}
	if image != "" {
		overrides["image"] = map[string]any{"repository": image, "tag": ""}
	}
	return loader.MergeMaps(values, overrides), nil
}

func loadChart() (*helmchart.Chart, error) {
	const dir = "charts/agent"
	var files []*archive.BufferedFile
	err := fs.WalkDir(install.AgentChart, dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := install.AgentChart.ReadFile(path)
		files = append(files, &archive.BufferedFile{Name: strings.TrimPrefix(path, dir+"/"), Data: data})
		return err
	})
	if err != nil {
		return nil, err
	}
	return loader.LoadFiles(files)
}
