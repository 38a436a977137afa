package shell

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

func ls(_ context.Context, p process) error {
	name := cmp.Or(append(p.operands(), "/")...)
	switch entry := p.machine.files.get(name); {
	case entry == nil:
		return fmt.Errorf("%s: %w", name, errNoFile)
	case entry != directory:
		return p.println(name)
	}
	entries, err := p.machine.files.list(name)
	for _, entry := range entries {
		err = cmp.Or(err, p.println(entry.Name()))
	}
	return err
}

func mkdir(_ context.Context, p process) error {
	for _, name := range p.operands() {
		if err := p.machine.files.makeDirectories(name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func rm(_ context.Context, p process) error {
	for _, name := range p.operands() {
		switch entry := p.machine.files.get(name); {
		case entry == nil && !p.hasOption("f"):
			return fmt.Errorf("%s: %w", name, errNoFile)
		case entry == directory && !p.hasOption("r"):
			return fmt.Errorf("%s: %w", name, errDirectory)
		}
		p.machine.files.remove(name)
	}
	return nil
}

// runTar knows what `kubectl cp` asks for: an archive to standard output, or from standard input.
func runTar(_ context.Context, p process) error {
	dir := ""
	if at := slices.Index(p.args, "-C"); at >= 0 && at+1 < len(p.args) {
		dir = p.args[at+1]
		p.args = slices.Concat(p.args[:at], p.args[at+2:])
	}
	if p.machine.files.get(dir) != directory {
		return fmt.Errorf("%s: %w", dir, errNoFile)
	}
	switch at := slices.Index(p.args, "-"); {
	case at > 0 && strings.Contains(p.args[at-1], "c"):
		return p.archive(dir, p.args[at+1:])
	case at > 0 && strings.Contains(p.args[at-1], "x"):
		return p.extract(dir)
	}
	return errors.New("give cf - PATH… or xf -")
}

func (p process) archive(dir string, names []string) error {
	archive := tar.NewWriter(p.Out)
	for _, name := range names {
		root := clean(path.Join(dir, name))
		tree, paths := p.machine.files.tree(root)
		if len(tree) == 0 {
			return fmt.Errorf("%s: %w", name, errNoFile)
		}
		for _, below := range paths {
			entry := tree[below]
			if root != "." {
				below = strings.TrimPrefix(below, root)
			}
			header := &tar.Header{Name: clean(name + "/" + below), Mode: int64(entry.Mode.Perm()), Size: int64(len(entry.Data))}
			if entry == directory {
				header.Name, header.Typeflag = header.Name+"/", tar.TypeDir
			}
			if err := archive.WriteHeader(header); err != nil {
				return err
			}
			for chunk := range slices.Chunk(entry.Data, 32<<10) {
				if _, err := archive.Write(chunk); err != nil {
					return err
				}
			}
		}
	}
	return archive.Close()
}

func (p process) extract(dir string) error {
	archive := tar.NewReader(p.In)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := p.extractEntry(clean(dir+"/"+header.Name), header, archive); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
	}
}

func (p process) extractEntry(name string, header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeDir {
		return p.machine.files.makeDirectories(name)
	}
	if header.Typeflag != tar.TypeReg {
		return errors.New("only files and directories are simulated")
	}
	if err := p.machine.files.makeDirectories(path.Dir(name)); err != nil {
		return err
	}
	target, err := p.machine.files.open(name, false)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return err
}
