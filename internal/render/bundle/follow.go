package bundle

import (
	"fmt"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// follow adds the file that a link names and returns its content, or notes the directory that it names.
func (b *builder) follow(dir string, to link) ([]byte, error) {
	if wanted, isRemote, err := b.remoteLinkOf(dir, to); err != nil {
		return nil, err
	} else if isRemote {
		return b.followRemote(dir, to, wanted)
	}
	name, err := join(dir, to.name)
	if err != nil {
		return nil, err
	}
	entry, err := b.stat(name)
	if err != nil {
		return nil, err
	}
	return b.addLinked(dir, name, entry, to)
}

func (b *builder) addLinked(dir, name string, entry filetree.Entry, to link) ([]byte, error) {
	if entry.Dir {
		return nil, b.addBase(name, to)
	}
	data, err := b.readLinked(dir, name, to)
	if err == nil && to.configures != "" {
		// A plugin's configuration names further files.
		err = refuseEncrypted(name, data)
	} else if err == nil {
		err = b.noteEncrypted(name, data)
	}
	if err != nil {
		return nil, err
	}
	if to.role == roleData {
		b.made.Verbatim = append(b.made.Verbatim, name)
		b.add(AreaKustomize, name, data)
		return data, nil
	}
	data = manifest.UTF8(data)
	// A file that is also a generator's data keeps its bytes.
	if _, added := b.files[string(AreaKustomize)+name]; !added {
		b.add(AreaKustomize, name, data)
	}
	return data, manifest.CheckAliases(name, data)
}

func (b *builder) readLinked(dir, name string, to link) ([]byte, error) {
	if !to.named {
		return b.readWithin(dir, name)
	}
	if b.confined {
		if err := checkNamedFile(b.realPath, dir, name); err != nil {
			return nil, err
		}
	}
	return b.read(name)
}

func (b *builder) addBase(dir string, to link) error {
	if to.role != roleResource && to.role != roleConfig {
		return fmt.Errorf("%q is a directory, not a file", dir)
	}
	file, err := kustomizationFile(b.tree, dir)
	if err != nil {
		return err
	} else if file == "" {
		return fmt.Errorf("directory %q has no kustomization.yaml", dir)
	}
	// The base is packed apart, so its overlays depend only on its being a kustomization.
	delete(b.made.Outside, dir)
	if _, err := b.stat(file); err != nil {
		return err
	}
	b.made.Bases = append(b.made.Bases, reference{dir, to.configures})
	return nil
}
