package ops

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// ContainerMemory returns the memory limit of this process's container in bytes, or 0 if it has none.
func ContainerMemory() int64 { return cgroupMemory(os.DirFS("/")) }

// noLimit is less than the number that cgroups v1 shows for no limit, and more than any machine has.
const noLimit = 1 << 60

// cgroupMemory returns the lowest limit of the process's cgroup and those above it. A container may have its own
// cgroup mounted as the root, while it is told the path on the host.
func cgroupMemory(root fs.FS) int64 {
	lowest := int64(noLimit)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // Only Linux has any.
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for dir := path.Join(mount, path.Join("/", group)); strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
			text, _ := fs.ReadFile(root, path.Join(dir, file))
			if bytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				lowest = min(lowest, bytes)
			}
		}
	}
	if lowest == noLimit {
		return 0
	}
	return lowest
}
