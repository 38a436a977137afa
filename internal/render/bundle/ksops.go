package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// KSOPS is the configuration of the generator of that name. The agent does its work, and runs no program.
type KSOPS struct {
	// Files are encrypted manifests.
	Files      []string      `json:"files"`
	SecretFrom []KSOPSSecret `json:"secretFrom"`
}

// KSOPSSecret is a Secret that is made from encrypted files. Files and BinaryFiles are each [key=]path.
type KSOPSSecret struct {
	Metadata    types.ObjectMeta `json:"metadata"`
	Type        string           `json:"type"`
	Files       []string         `json:"files"`
	BinaryFiles []string         `json:"binaryFiles"`
	Envs        []string         `json:"envs"`
}

// KSOPSOf returns nil for the configuration of any other plugin.
func KSOPSOf(config *resource.Resource) (*KSOPS, error) {
	if config.GetApiVersion() != "viaduct.ai/v1" || config.GetKind() != "ksops" {
		return nil, nil
	}
	generator := new(KSOPS)
	text, err := config.AsYAML()
	if cmp.Or(err, yaml.Unmarshal(text, generator)) != nil {
		return nil, fmt.Errorf("ksops %q has a field of the wrong type", config.GetName())
	}
	return generator, nil
}

// KeyAndPath reads a generator's [key=]path.
func KeyAndPath(entry string) (key, name string) {
	if key, name, keyed := strings.Cut(entry, "="); keyed {
		return key, name
	}
	return path.Base(entry), entry
}

func (b *builder) addKSOPS(from link, generator *KSOPS) error {
	names := slices.Clone(generator.Files)
	for _, secret := range generator.SecretFrom {
		names = append(names, secret.Envs...)
		for _, entry := range slices.Concat(secret.Files, secret.BinaryFiles) {
			_, name := KeyAndPath(entry)
			names = append(names, name)
		}
	}
	switch {
	case from.field != "generators" || from.configures != b.root:
		return errors.New("ksops must be listed under the generators of the kustomization that gets its objects")
	case len(names) == 0:
		return errors.New("ksops needs files or secretFrom")
	}
	for _, name := range names {
		if webURL.MatchString(name) {
			return errors.New("ksops reads no URL")
		}
		data, err := b.follow(from.configures, link{name: name, role: roleData})
		if err != nil {
			return fmt.Errorf("ksops: %w", err)
		} else if !sops.Encrypted(manifest.UTF8(data)) {
			return fmt.Errorf("ksops: %q is not encrypted with SOPS", name)
		}
	}
	return nil
}
