package ops

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// growthPercent is how far a heap may outgrow what is live while it is under the target.
	growthPercent = 300
	// Above the target, the limit follows what is in use, with a quarter of the live heap to spare. A fixed limit would have
	// the collector run without pause in a process that has outgrown it. Half of what is over the target is spare too, since
	// a far larger process has mostly stacks, which each collection must scan.
	spareShare     = 4
	memoryInterval = 250 * time.Millisecond
)

// KeepMemory holds the Go runtime's memory under target bytes, or as near as what is in use allows, until ctx ends.
// Go by itself lets a heap grow to twice what is live, which makes a small process collect all the time and a large one twice its size.
func KeepMemory(ctx context.Context, target int64) {
	defer debug.SetGCPercent(debug.SetGCPercent(growthPercent))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(target))
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/memory/classes/metadata/other:bytes"},
		{Name: "/memory/classes/metadata/mspan/inuse:bytes"},
		{Name: "/memory/classes/other:bytes"},
		{Name: "/memory/classes/profiling/buckets:bytes"},
	}
	for limit := target; wake.Pause(ctx, memoryInterval); {
		metrics.Read(samples)
		live, used := int64(samples[0].Value.Uint64()), int64(0)
		for _, sample := range samples {
			used += int64(sample.Value.Uint64())
		}
		if next := max(target, used+live/spareShare+max(0, used-target)/2); next != limit {
			limit = next
			debug.SetMemoryLimit(limit)
		}
	}
}
