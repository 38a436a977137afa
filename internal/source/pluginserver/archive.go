package pluginserver

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
)

// streamArchive returns a tree as a tar archive. A failure to read the tree is the reader's error.
func streamArchive(tree filetree.Tree) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		buffered := bufio.NewWriterSize(writer, 64<<10)
		packer := archiver{tree: tree, out: tar.NewWriter(buffered)}
		err := packer.addDir(".")
		if err == nil {
			err = errors.Join(packer.out.Close(), buffered.Flush())
		}
		writer.CloseWithError(err)
	}()
	return reader
}

type archiver struct {
	tree         filetree.Tree
	out          *tar.Writer
	files, bytes int
}

func (a *archiver) addDir(dir string) error {
	entries, err := a.tree.ReadDir(dir)
	if err == nil && dir != "." {
		err = a.write(&tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755}, nil)
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		if entry.Err == nil {
			err = a.add(name, entry)
		}
		if entry.Err != nil || filetree.Unsupported(err) {
			// A link to itself is there to be seen and fails when it is opened, so that a submodule or an
			// LFS pointer passes neither for content nor for an empty directory, and harms no command that ignores it.
			err = a.write(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: entry.Name}, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *archiver) add(name string, entry filetree.Entry) error {
	switch {
	case entry.Link:
		target, err := filetree.RealPath(a.tree, name)
		if err != nil {
			return err
		}
		return a.write(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: strings.Repeat("../", strings.Count(name, "/")) + target}, nil)
	case entry.Dir:
		return a.addDir(name)
	}
	content, err := a.tree.ReadFile(name)
	if err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}
	if entry.Executable {
		header.Mode = 0o755
	}
	return a.write(header, content)
}

func (a *archiver) write(header *tar.Header, content []byte) error {
	a.files++
	if a.bytes += len(content); a.bytes > limit.PluginTreeBytes || a.files > limit.PluginTreeFiles {
		return fmt.Errorf("the repo is over the limit for exec plugins of %d MiB or %d files", limit.PluginTreeBytes>>20, limit.PluginTreeFiles)
	}
	if err := a.out.WriteHeader(header); err != nil {
		return err
	}
	_, err := a.out.Write(content)
	return err
}

// unpack writes an archive below dir, and nowhere else.
func unpack(archive io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	reader := tar.NewReader(bufio.NewReaderSize(archive, 64<<10))
	var content []byte
	for {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case header.Typeflag == tar.TypeDir:
			err = root.Mkdir(header.Name, 0o755)
		case header.Typeflag == tar.TypeSymlink:
			err = root.Symlink(header.Linkname, header.Name)
		case header.Size > limit.RepoFileBytes:
			err = fmt.Errorf("%s %w", header.Name, filetree.ErrTooLarge)
		default:
			content = append(content[:0], make([]byte, header.Size)...)
			if _, err = io.ReadFull(reader, content); err == nil {
				err = root.WriteFile(header.Name, content, header.FileInfo().Mode()&fs.ModePerm)
			}
		}
		if err != nil {
			return err
		}
	}
}
