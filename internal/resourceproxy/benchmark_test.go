package resourceproxy

import (
	"io"
	"net/http"
	"testing"
)

// These benchmarks run both ends of the proxy in one process, to be profiled. Those in test/e2e measure the
// real processes.

func BenchmarkSmallAnswer(b *testing.B) { benchmarkAnswer(b, 1<<10) }
func BenchmarkLargeAnswer(b *testing.B) { benchmarkAnswer(b, 50<<20) }

func benchmarkAnswer(b *testing.B, size int) {
	r, body := newRig(b), make([]byte, size)
	r.startAgent("east", mockCluster(b, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		answer := r.stream("GET /api/v1/configmaps")
		_, err := io.CopyN(io.Discard, answer, int64(size))
		must(b, err)
		_, err = io.ReadAll(answer)
		must(b, err)
	}
}
