package evaluate

import (
	"os"
	"testing"

	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/internal/render/worker"
)

func TestMain(m *testing.M) {
	worker.Serve(bundle.Job, script.Job)
	os.Exit(m.Run())
}

// BenchmarkFirstEvaluationWithWorkers packs as a principal does, once its workers are warm.
func BenchmarkFirstEvaluationWithWorkers(b *testing.B) {
	workers := worker.NewPool(worker.Config{})
	defer workers.StopIdle()
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			tree, packed := shape.tree(0, 0), scenario{options: Options{Workers: workers}}
			evaluateWith(b, New(), shapes[0].tree(0, 0), packed)
			for b.Loop() {
				if result := evaluateWith(b, New(), tree, packed); len(result.Clusters["cluster-0"].Apps) != shape.apps {
					b.Fatal(result.Problems)
				}
			}
		})
	}
}
