// Package workload writes the control repo that benchmarks use: many small charts, each on every cluster.
package workload

import (
	_ "embed"
	"fmt"
	"maps"
	"strings"
)

const (
	// Namespace is where the objects go.
	Namespace = "bench"
	// ObjectsPerApp is the size of a chart.
	ObjectsPerApp = 4
	// ChangedPerApp is how many of a chart's objects a new stamp changes.
	ChangedPerApp = 2
)

var (
	//go:embed appset.yaml
	appSet string
	//go:embed objects.yaml
	objects string
)

// Repo returns the files of a whole control repo.
func Repo(clusters, apps int, stamp string) map[string]string {
	files := Charts(apps, stamp)
	files["appsets/bench.yaml"] = appSet
	maps.Copy(files, ClusterMap(clusters, nil))
	return files
}

// ClusterNames returns the names in the map.
func ClusterNames(clusters int) []string {
	names := make([]string, clusters)
	for i := range names {
		names[i] = fmt.Sprintf("s%d", i+1)
	}
	return names
}

// ClusterMap returns the map's file. Every app uses its cluster's zone, which is "a" unless given.
func ClusterMap(clusters int, zones map[string]string) map[string]string {
	var text strings.Builder
	for _, name := range ClusterNames(clusters) {
		zone, given := zones[name]
		if !given {
			zone = "a"
		}
		fmt.Fprintf(&text, "%s: {zone: %q}\n", name, zone)
	}
	return map[string]string{"clusters.yaml": text.String()}
}

// AppName returns the name of an app, of its chart and of its objects.
func AppName(index int) string { return fmt.Sprintf("app-%03d", index) }

// Charts returns the files of the first few charts.
func Charts(apps int, stamp string) map[string]string {
	files := map[string]string{}
	for i := range apps {
		dir := "charts/" + AppName(i)
		files[dir+"/Chart.yaml"] = fmt.Sprintf("{apiVersion: v2, name: %s, version: 1.0.0}\n", AppName(i))
		files[dir+"/values.yaml"] = fmt.Sprintf("stamp: %q\n", stamp)
		files[dir+"/templates/objects.yaml"] = objects
	}
	return files
}
