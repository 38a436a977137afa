package gitrepo

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
	"k8s.io/apimachinery/pkg/util/wait"
)

// blindInterval is how often a repo is looked at while it cannot be watched.
const blindInterval = 250 * time.Millisecond

// Watch calls changed whenever a ref of the local repo at dir may have moved, until ctx ends.
func Watch(ctx context.Context, dir string, changed func()) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		// It fails while the repo is missing, and for good when the system has no watches left.
		_ = watchOnce(ctx, dir, changed)
		changed()
	}, blindInterval)
}

func watchOnce(ctx context.Context, dir string, changed func()) error {
	dirs, err := findGitDirs(dir)
	if err != nil {
		return err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	refs := filepath.Join(dirs.common, "refs")
	if err := errors.Join(watcher.Add(dir), watcher.Add(dirs.own), watcher.Add(dirs.common), watchBelow(watcher, refs)); err != nil {
		return err
	}
	// Something may have changed before the watches were in place.
	changed()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-watcher.Errors:
			return err
		case event := <-watcher.Events:
			switch name := filepath.Clean(event.Name); {
			case name == dir || name == dirs.own || name == dirs.common || name == refs:
				if !event.Has(fsnotify.Write) {
					return errors.New("the repo was moved, removed or made unreadable")
				}
			case strings.HasSuffix(name, ".lock"):
			case strings.HasPrefix(name, refs+string(filepath.Separator)):
				if err := watchBelow(watcher, name); err != nil {
					return err
				}
				changed()
			case name == filepath.Join(dirs.own, head) || name == filepath.Join(dirs.common, "packed-refs"):
				changed()
			}
		}
	}
}

func watchBelow(watcher *fsnotify.Watcher, top string) error {
	return filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = watcher.Add(name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}
