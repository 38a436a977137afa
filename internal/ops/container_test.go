package ops

import (
	"testing"
	"testing/fstest"
)

func TestTheContainersMemoryLimitIsFound(t *testing.T) {
	const groups, v2, v1 = "proc/self/cgroup", "sys/fs/cgroup/", "sys/fs/cgroup/memory/"
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"not Linux":              {nil, 0},
		"v2":                     {map[string]string{groups: "0::/\n", v2 + "memory.max": "512\n"}, 512},
		"v2 with no limit":       {map[string]string{groups: "0::/\n", v2 + "memory.max": "max\n"}, 0},
		"v2 with a limit above":  {map[string]string{groups: "0::/pod/c\n", v2 + "pod/c/memory.max": "900\n", v2 + "pod/memory.max": "700\n"}, 700},
		"v1 mounted as the root": {map[string]string{groups: "5:cpu:/x\n4:memory:/pod/c\n0::/\n", v1 + "memory.limit_in_bytes": "256\n"}, 256},
		"v1 with no limit":       {map[string]string{groups: "4:memory:/\n", v1 + "memory.limit_in_bytes": "9223372036854771712\n"}, 0},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupMemory(root); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
