package evaluate

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
)

type fleetShape struct {
	name           string
	clusters, apps int
	// oneMatrix gives all apps from one AppSet, rather than each from its own.
	oneMatrix bool
}

var shapes = []fleetShape{
	{"3x50-matrix", 3, 50, true},
	{"100x100-matrix", 100, 100, true},
	{"1000x100-matrix", 1000, 100, true},
	{"1000x100-sets", 1000, 100, false},
}

// tree returns a control repo in which the first cluster and the first chart carry a stamp each.
func (s fleetShape) tree(clusterStamp, chartStamp int) filetree.Tree {
	const helm = `helm: {valuesObject: {cluster: "{{cluster}}", host: "{{host}}", tier: '{{ .tier | default "plain" }}'}}`
	var clusters strings.Builder
	for i := range s.clusters {
		fmt.Fprintf(&clusters, "cluster-%d: {env: prod, region: region-%d, host: ui-%d.cluster-%d.example.test}\n", i, i%7, clusterStamp, i)
		clusterStamp = 0
	}
	content := files{"clusters.yaml": clusters.String()}
	for i := range s.apps {
		name := fmt.Sprint("app-", i)
		content["charts/"+name+"/Chart.yaml"], content["charts/"+name+"/templates/web.yaml"] = chartFile, configMap
		content["charts/"+name+"/values.yaml"], chartStamp = fmt.Sprintf("%s: %d", name, chartStamp), 0
		if !s.oneMatrix {
			set := appSet("clusters: {}", name, "destination: {namespace: bench}, source: {path: charts/"+name+", "+helm+"}")
			content["appsets/"+name+".yaml"] = strings.Replace(set, "{name: web}", "{name: "+name+"}", 1)
		}
	}
	if s.oneMatrix {
		content[setFile] = appSet(matrix("clusters: {}", "git: {directories: [{path: charts/*}]}"), "{{path.basename}}",
			`destination: {namespace: bench}, source: {path: "{{path.path}}", `+helm+"}")
	}
	return filetree.Files(content)
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func BenchmarkFirstEvaluation(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			tree, before := shape.tree(0, 0), liveHeap()
			var e *Evaluator
			var result *Result
			for b.Loop() {
				e = New()
				result = evaluateWith(b, e, tree, scenario{})
			}
			b.ReportMetric(liveHeap()-before, "MiB-kept")
			if got := len(result.Clusters["cluster-0"].Apps); got != shape.apps {
				b.Fatalf("%d apps: %v", got, result.Problems)
			}
			runtime.KeepAlive(e)
		})
	}
}

func BenchmarkOneClusterChanges(b *testing.B) { benchmarkChange(b, 1, 0) }
func BenchmarkOneChartChanges(b *testing.B)   { benchmarkChange(b, 0, 1) }

func benchmarkChange(b *testing.B, clusterStamp, chartStamp int) {
	b.Helper()
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			e, trees := New(), []filetree.Tree{shape.tree(0, 0), shape.tree(clusterStamp, chartStamp)}
			evaluateWith(b, e, trees[0], scenario{})
			for turn := 1; b.Loop(); turn++ {
				evaluateWith(b, e, trees[turn%2], scenario{})
			}
		})
	}
}
