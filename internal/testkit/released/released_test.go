package released

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/gittest"
)

func TestAReleaseIsBuiltFromHistoryOnceAndAShallowCloneIsToldWhatToDo(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	repo := gittest.New(t)
	release := Release{"release-7", repo.Commit(map[string]string{"Makefile": "build:\n\tmkdir bin && echo $(VERSION) >bin/hubward\n"})}
	repo.Commit(map[string]string{"Makefile": "build:\n\tfalse\n"})
	shallow := filepath.Join(t.TempDir(), "shallow")
	repo.Git("clone", "--quiet", "--depth=1", "file://"+repo.Dir, shallow)

	if _, err := release.Build(t.Context(), shallow); err == nil || !strings.Contains(err.Error(), "git fetch --unshallow") {
		t.Fatalf("a shallow clone gave %v", err)
	}
	// The shallow clone can only succeed from the cache.
	for _, clone := range []string{repo.Dir, shallow} {
		build, err := release.Build(t.Context(), clone)
		if err != nil {
			t.Fatal(err)
		}
		if made, err := os.ReadFile(build.Binary); string(made) != "release-7\n" {
			t.Errorf("from %s, the binary holds %q (%v)", clone, made, err)
		}
	}
}
