//go:build !cgo

package worker

import (
	"syscall"

	"github.com/prometheus/procfs"
)

// arenaBytes is how much address space Go reserves for its heap at a time. The first is reserved at start.
const arenaBytes = 64 << 20

// capAddressSpace has the kernel refuse an allocation that would fill the container before the watch could see it:
// Kubernetes then kills every process of the container. RLIMIT_DATA would not do, since it lets through one
// mapping of any size over address space that is already reserved, which is how Go maps its heap.
func capAddressSpace(bytes int64) error {
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	stat, err := self.Stat()
	if err != nil {
		return err
	}
	var space syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &space); err != nil {
		return err
	}
	space.Cur = min(space.Cur, uint64(stat.VSize)+uint64(max(bytes/arenaBytes, 2)*arenaBytes))
	return syscall.Setrlimit(syscall.RLIMIT_AS, &space)
}
