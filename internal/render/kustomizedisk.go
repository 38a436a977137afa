package render

import (
	"io/fs"
	"path"
	"path/filepath"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/hubward/hubward/internal/render/bundle"
)

// The directories of a memoryDisk.
const (
	repoRoot    = bundle.KustomizeRoot
	optionsRoot = "/options"
)

// memoryDisk is all that a Kustomize build can read. Kustomize's own disk in memory refuses names with
// spaces and other characters that git allows; it is embedded, empty, for the methods that a build never calls.
type memoryDisk struct {
	filesys.FileSystem
	files map[string][]byte
	dirs  map[string]bool
	// charts are by the base name of the file that stands for each.
	charts  map[string]*inflatedChart
	remotes bundle.Origins
}

func newMemoryDisk(files bundle.Files) *memoryDisk {
	disk := &memoryDisk{FileSystem: filesys.MakeFsInMemory(), files: map[string][]byte{}, dirs: map[string]bool{}, remotes: files.Origins()}
	for _, file := range files.In(bundle.AreaKustomize) {
		disk.add(path.Join(repoRoot, file.Name), file.Data)
	}
	return disk
}

func (d *memoryDisk) add(name string, data []byte) {
	d.files[name] = data
	for dir := path.Dir(name); !d.dirs[dir]; dir = path.Dir(dir) {
		d.dirs[dir] = true
	}
}

func slashed(name string) string { return path.Join("/", filepath.ToSlash(name)) }

func (d *memoryDisk) IsDir(name string) bool { return d.dirs[slashed(name)] }

func (d *memoryDisk) Exists(name string) bool {
	_, isFile := d.files[slashed(name)]
	return isFile || d.IsDir(name)
}

func (d *memoryDisk) ReadFile(name string) ([]byte, error) {
	if chart := d.charts[path.Base(slashed(name))]; chart != nil {
		return chart.nextOutput()
	}
	data, found := d.files[slashed(name)]
	if !found {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return data, nil
}

func (d *memoryDisk) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	switch name = slashed(name); {
	case d.IsDir(name):
		return filesys.ConfirmedDir(filepath.FromSlash(name)), "", nil
	case d.Exists(name):
		return filesys.ConfirmedDir(filepath.FromSlash(path.Dir(name))), path.Base(name), nil
	default:
		return "", "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
}
