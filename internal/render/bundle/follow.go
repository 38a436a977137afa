package bundle

import (
	"fmt"
	"regexp"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
)

// remote matches every form of name that Kustomize would download or clone.
var remote = regexp.MustCompile(`(?i)^(git::|https?:|[a-z][a-z0-9+.-]*://|github\.com[/:]|[a-z][a-z0-9-]*@.*[/:])`)

// follow adds the file that a link names and returns its content, or notes the directory that it names.
func (b *builder) follow(dir string, to link) ([]byte, error) {
	if remote.MatchString(to.name) {
		return nil, fmt.Errorf("%q is remote, and a source is confined to its commit: copy it into the repo, or add it as another source",
			mask.URL(to.name))
	}
	name, err := join(dir, to.name)
	if err != nil {
		return nil, err
	}
	entry, err := b.stat(name)
	if err != nil {
		return nil, err
	}
	if entry.Dir {
		return nil, b.addBase(name, to)
	}
	data, err := b.readLinked(dir, name, to)
	if err == nil {
		err = refuseEncrypted(name, data)
	}
	if err != nil {
		return nil, err
	}
	if to.role == roleData {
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
