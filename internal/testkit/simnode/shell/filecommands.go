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
	entry, found := p.machine.files.stat(name)
	switch {
	case !found:
		return fmt.Errorf("%s: %w", name, errNoFile)
	case !entry.directory:
		return p.println(name)
	}
	for _, below := range p.machine.files.tree(name) {
		if below != "/" && path.Dir(below) == absolute(name) {
			if err := p.println(path.Base(below)); err != nil {
				return err
			}
		}
	}
	return nil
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
		switch entry, found := p.machine.files.stat(name); {
		case !found && !p.hasOption("f"):
			return fmt.Errorf("%s: %w", name, errNoFile)
		case entry.directory && !p.hasOption("r"):
			return fmt.Errorf("%s: %w", name, errDirectory)
		}
		p.machine.files.remove(p.machine.files.tree(name))
	}
	return nil
}

func test(_ context.Context, p process) error {
	if len(p.args) != 2 || !slices.Contains([]string{"-d", "-e", "-f"}, p.args[0]) {
		return errors.New("give -d, -e or -f and a path")
	}
	entry, found := p.machine.files.stat(p.args[1])
	if !found || p.args[0] != "-e" && entry.directory != (p.args[0] == "-d") {
		return exitError(1)
	}
	return nil
}

// runTar knows what `kubectl cp` asks for: an archive to standard output, or from standard input.
func runTar(_ context.Context, p process) error {
	directory := ""
	if at := slices.Index(p.args, "-C"); at >= 0 && at+1 < len(p.args) {
		directory = p.args[at+1]
		p.args = slices.Concat(p.args[:at], p.args[at+2:])
	}
	if entry, _ := p.machine.files.stat(directory); !entry.directory {
		return fmt.Errorf("%s: %w", directory, errNoFile)
	}
	switch at := slices.Index(p.args, "-"); {
	case at > 0 && strings.Contains(p.args[at-1], "c"):
		return p.archive(directory, p.args[at+1:])
	case at > 0 && strings.Contains(p.args[at-1], "x"):
		return p.extract(directory)
	}
	return errors.New("give cf - PATH… or xf -")
}

func (p process) archive(directory string, names []string) error {
	archive := tar.NewWriter(p.Out)
	for _, name := range names {
		root := absolute(path.Join(directory, name))
		tree := p.machine.files.tree(root)
		if len(tree) == 0 {
			return fmt.Errorf("%s: %w", name, errNoFile)
		}
		for _, below := range tree {
			entry, _ := p.machine.files.stat(below)
			header := &tar.Header{
				Name: strings.TrimPrefix(path.Join(name, strings.TrimPrefix(below, root)), "/"),
				Mode: 0o644, Size: int64(len(entry.content)),
			}
			if entry.directory {
				header.Name, header.Mode, header.Typeflag = cmp.Or(header.Name, ".")+"/", 0o755, tar.TypeDir
			}
			if err := archive.WriteHeader(header); err != nil {
				return err
			}
			for chunk := range slices.Chunk(entry.content, 32<<10) {
				if _, err := archive.Write(chunk); err != nil {
					return err
				}
			}
		}
	}
	return archive.Close()
}

func (p process) extract(directory string) error {
	archive := tar.NewReader(p.In)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := p.extractEntry(absolute(directory+"/"+header.Name), header, archive); err != nil {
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
