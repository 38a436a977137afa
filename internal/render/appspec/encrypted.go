package appspec

import (
	"slices"

	"github.com/hubward/hubward/internal/data/sops"
)

// EncryptedFile is one of an app's files that SOPS has encrypted.
type EncryptedFile struct {
	// Name is as in the bundle, which for a repo's file is its path.
	Name string `json:"name"`
	sops.Lock
}

// EncryptedFiles returns those of all sources.
func (s *Spec) EncryptedFiles() (files []EncryptedFile) {
	for _, source := range s.Sources {
		files = append(files, source.Encrypted...)
	}
	return files
}

// Sensitive reports whether the app has an input whose text must not leave the cluster. Any of its objects may then hold that text.
func (s *Spec) Sensitive() bool {
	return len(s.ValuesFrom()) > 0 || slices.ContainsFunc(s.Sources, func(source Source) bool { return len(source.Encrypted) > 0 })
}
