package gitrepo

import (
	"os"
	"strings"

	"github.com/hubward/hubward/internal/source/repoaccess"
)

// SameRepo reports whether two locations lead to one repo, as far as that shows: by another protocol or letter case,
// as forges allow, or by another path on disk.
func SameRepo(a, b repoaccess.Location) bool {
	if a.Key() == b.Key() {
		return true
	}
	if a.Scheme == repoaccess.File || b.Scheme == repoaccess.File {
		return a.Scheme == b.Scheme && os.SameFile(commonDir(a), commonDir(b))
	}
	name := func(l repoaccess.Location) string {
		return strings.TrimSuffix(strings.ToLower(strings.Trim(l.Path, "/")), ".git")
	}
	return name(a) == name(b) && (a.Host == b.Host || a.Scheme != b.Scheme && a.URL().Hostname() == b.URL().Hostname())
}

// commonDir is nil where there is no repo.
func commonDir(location repoaccess.Location) os.FileInfo {
	dirs, err := findGitDirs(location.String())
	if err != nil {
		return nil
	}
	info, _ := os.Stat(dirs.common)
	return info
}
