package reconcile

import (
	"fmt"
	"testing"
)

// fiftyCharts sets 50 charts of four objects, of which the stamp changes two.
func fiftyCharts(w *world, stamp int) {
	for i := range 50 {
		name := fmt.Sprint("app-", i)
		w.chart(name, configMap(name, fmt.Sprint(stamp))+deployment(name, "0", fmt.Sprint("web:", stamp))+
			object("v1", "ServiceAccount", name, "", "")+object("v1", "Service", name, "", "spec: {clusterIP: None, ports: [{port: 80}]}"))
	}
}

// follow commits, and waits as the link does: on Changed, with no deadline.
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
