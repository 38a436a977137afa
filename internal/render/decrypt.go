package render

import (
	"errors"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Sealed is an encrypted file that was rendered with placeholders.
type Sealed struct {
	Name   string
	Values []sops.Value
}

// decryptedAreas are those whose files may be encrypted.
var decryptedAreas = []bundle.Area{bundle.AreaManifests, bundle.AreaKustomize, bundle.AreaValues, bundle.AreaParameter}

// decryption is what a render knows of its encrypted files.
type decryption struct {
	texts map[encryptedFile]*sops.Text
	// latest has, by name, the file that was last asked for.
	latest map[string]*sops.Text
	// guessed says that placeholders stand for more than values: for an object's name or kind, or for a whole value file.
	guessed bool
}

// encryptedFile has the content too, since the repos of two sources may have files of one name.
type encryptedFile struct {
	name    string
	content digest.Digest
}

// decrypted returns a source's files with plain text, or placeholders, for those that are encrypted.
func (r *renderer) decrypted(files bundle.Files) (bundle.Files, error) {
	if len(r.Spec.EncryptedFiles()) == 0 {
		return files, nil
	}
	files = slices.Clone(files)
	for i, file := range files {
		for _, area := range decryptedAreas {
			if name, within := strings.CutPrefix(file.Name, string(area)); within {
				var err error
				if files[i].Data, err = r.decrypt(area, bundle.File{Name: name, Data: file.Data}); err != nil {
					return nil, err
				}
			}
		}
	}
	return files, nil
}

// decrypt gives back a file that is not encrypted as it is.
func (r *renderer) decrypt(area bundle.Area, from bundle.File) ([]byte, error) {
	file, err := bundle.ParseEncrypted(from.Name, from.Data)
	if file == nil {
		return from.Data, err
	}
	id := encryptedFile{from.Name, digest.Of(from.Data)}
	text := r.encrypted.texts[id]
	if text == nil {
		if text, err = r.open(from.Name, file); err != nil {
			return nil, discreet(bundle.SOPSProblem(from.Name, err))
		}
		if r.encrypted.texts == nil {
			r.encrypted.texts, r.encrypted.latest = map[encryptedFile]*sops.Text{}, map[string]*sops.Text{}
		}
		r.encrypted.texts[id] = text
	}
	r.encrypted.latest[from.Name] = text
	if r.Placeholders && (text.Nameless && area == bundle.AreaKustomize || file.Binary && area == bundle.AreaValues) {
		r.encrypted.guessed = true
	}
	if area == bundle.AreaValues {
		return manifest.UTF8(text.Data), nil
	}
	return text.Data, nil
}

func (r *renderer) open(name string, file *sops.File) (*sops.Text, error) {
	if err := file.CheckOpenable(); err != nil {
		return nil, err
	}
	if r.Placeholders {
		text, err := file.WithPlaceholders(r.Keys)
		if err == nil {
			r.result.Sealed = append(r.result.Sealed, Sealed{name, text.Values})
		}
		return text, err
	}
	text, err := file.Decrypt(r.Keys)
	if err != nil {
		return nil, err
	}
	for _, value := range text.Values {
		// The app's status lists its objects by name.
		if !value.Names {
			r.result.Secrets = append(r.result.Secrets, value.Text)
		}
	}
	return text, nil
}

// decryptedValues returns a kustomization's chart with its value files decrypted.
func (r *renderer) decryptedValues(inflation bundle.Inflation) (_ bundle.Inflation, err error) {
	if inflation.Values != nil {
		file := *inflation.Values
		if file.Data, err = r.decrypt(bundle.AreaValues, file); err != nil {
			return inflation, err
		}
		inflation.Values = &file
	}
	inflation.Additional = slices.Clone(inflation.Additional)
	for i, file := range inflation.Additional {
		if inflation.Additional[i].Data, err = r.decrypt(bundle.AreaValues, file); err != nil {
			return inflation, err
		}
	}
	return inflation, nil
}

// lineInGit turns a line of a file's plain text into the one at which its document starts in the encrypted file.
func (d *decryption) lineInGit(file string, line int) int {
	if text := d.latest[file]; text != nil && line > 0 {
		return text.LineOf(line)
	}
	return line
}

// placeInGit is lineInGit for an error.
func (d *decryption) placeInGit(err error) error {
	if problem, placed := errors.AsType[v1alpha1.Problem](err); placed && !isDiscreet(err) {
		if line := d.lineInGit(problem.File, problem.Line); line != problem.Line {
			problem.Line = line
			return problem
		}
	}
	return err
}
