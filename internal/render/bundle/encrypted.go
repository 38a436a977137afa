package bundle

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
)

// ParseEncrypted returns nil for a file that SOPS has not encrypted.
func ParseEncrypted(name string, data []byte) (*sops.File, error) {
	if data = manifest.UTF8(data); !sops.Encrypted(data) {
		return nil, nil
	}
	file, err := sops.Parse(name, data)
	return file, SOPSProblem(name, err)
}

// SOPSProblem places an error of package sops, which may be nil, in its file.
func SOPSProblem(name string, err error) error {
	if fault, is := errors.AsType[*sops.Error](err); is {
		return manifest.Problemf(name, fault.Line, "%s", fault.Message)
	}
	return err
}

// noteEncrypted lists a file for the agent to decrypt, if it is encrypted.
func (b *builder) noteEncrypted(name string, data []byte) error {
	file, err := ParseEncrypted(name, data)
	if file != nil {
		b.made.Encrypted = append(b.made.Encrypted, appspec.EncryptedFile{Name: name, Lock: file.Lock})
	}
	return err
}

// refuseEncrypted is for a file that the principal must read, or that is a part of a chart.
func refuseEncrypted(file string, data []byte) error {
	if sops.Encrypted(manifest.UTF8(data)) {
		return manifest.Problemf(file, 0, "this file %v", sops.ErrEncrypted)
	}
	return nil
}

// encryptedIn returns the encrypted files of a source's parts, sorted and each once.
func encryptedIn(parts []*part) (files []appspec.EncryptedFile) {
	for _, made := range parts {
		files = append(files, made.Encrypted...)
	}
	slices.SortStableFunc(files, func(a, b appspec.EncryptedFile) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(files, func(a, b appspec.EncryptedFile) bool { return reflect.DeepEqual(a, b) })
}
