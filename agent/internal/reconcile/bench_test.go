package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/workload"
)

// fiftyCharts sets the charts of the reference workload.
func fiftyCharts(w *world, stamp int) {
	for i := range 50 {
		files := map[string]string{}
		for name, content := range workload.Charts(1, fmt.Sprint(stamp)) {
			files[strings.TrimPrefix(name, "charts/"+workload.AppName(0)+"/")] = content
		}
		w.setFiles(workload.AppName(i), files)
	}
}

// follow commits, and waits with no deadline.
func (w *world) follow() {
	w.commit()
	for status := w.Status(); status == nil || status.Sequence != w.next.Sequence || !w.isConverged(status); status = w.Status() {
		<-w.Changed()
	}
}

func BenchmarkFirstSyncOfFiftyCharts(b *testing.B) {
	requests := 0
	for b.Loop() {
		b.StopTimer()
		w := emptyWorld(b)
		w.start()
		w.follow()
		w.wire.take()
		fiftyCharts(w, 0)
		b.StartTimer()
		w.follow()
		requests += len(w.wire.take())
		w.stop()
	}
	b.ReportMetric(float64(requests)/float64(b.N), "requests/op")
}

func BenchmarkCommitToFiftyCharts(b *testing.B) {
	w := emptyWorld(b)
	w.start()
	fiftyCharts(w, 0)
	w.follow()
	w.wire.take()
	for stamp := 1; b.Loop(); stamp++ {
		b.StopTimer()
		fiftyCharts(w, stamp)
		b.StartTimer()
		w.follow()
	}
	b.ReportMetric(float64(len(w.wire.take()))/float64(b.N), "requests/op")
}

func BenchmarkSnapshotThatChangesNothing(b *testing.B) {
	w := emptyWorld(b)
	w.start()
	fiftyCharts(w, 0)
	w.follow()
	for b.Loop() {
		w.follow()
	}
}

func BenchmarkAppOf20000Objects(b *testing.B) {
	for b.Loop() {
		w := emptyWorld(b)
		w.start()
		w.set("huge", manyConfigMaps(20_000))
		w.follow()
		w.stop()
	}
}
