// Package helmrelease reads the records that Helm keeps of a release, says what taking it over would change, and
// retires the records. A retired record has another owner label and nothing else changed: Helm no longer finds it, so
// it can neither delete nor roll back, and putting the label back undoes that.
package helmrelease

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
)

// record is what matters of one revision. Helm 3 and 4 agree on these fields, and not on their timestamps.
type record struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Chart     struct {
		Metadata struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"metadata"`
	} `json:"chart"`
	Manifest string `json:"manifest"`
	Hooks    []struct {
		Manifest string `json:"manifest"`
	} `json:"hooks"`
}

var gzipMagic = []byte{0x1f, 0x8b, 0x08}

// decode reads the key "release" of a Secret or ConfigMap. Its errors quote nothing of the content.
func decode(stored *unstructured.Unstructured) (*record, error) {
	text, _, _ := unstructured.NestedString(stored.Object, "data", "release")
	var content io.Reader = strings.NewReader(text)
	if manifest.IsSecret(stored) {
		content = base64.NewDecoder(base64.StdEncoding, content)
	}
	packed := bufio.NewReader(base64.NewDecoder(base64.StdEncoding, content))
	content = packed
	// Helm still reads what it stored before it compressed.
	if start, _ := packed.Peek(len(gzipMagic)); bytes.Equal(start, gzipMagic) {
		unzipped, err := gzip.NewReader(packed)
		if err != nil {
			return nil, errors.New("it is damaged: its gzip header is cut short")
		}
		content = unzipped
	}
	plain, err := io.ReadAll(io.LimitReader(content, limit.HelmRecordBytes+1))
	decoded := &record{}
	switch {
	case err != nil:
		return nil, errors.New("it is damaged: it is not gzip in base64")
	case len(plain) > limit.HelmRecordBytes:
		return nil, fmt.Errorf("it unpacks to more than the limit of %d MiB", limit.HelmRecordBytes>>20)
	case json.Unmarshal(plain, decoded) != nil || decoded.Name == "":
		return nil, errors.New("it is damaged: it holds no release in JSON")
	}
	return decoded, nil
}

// objects returns the record's objects and hooks.
func (r *record) objects() (objects, hooks []*unstructured.Unstructured, err error) {
	if objects, err = parse("manifest", r.Manifest); err != nil {
		return nil, nil, err
	}
	for _, hook := range r.Hooks {
		parsed, err := parse("hooks", hook.Manifest)
		if err != nil {
			return nil, nil, err
		}
		hooks = append(hooks, parsed...)
	}
	return objects, hooks, nil
}

func parse(part, text string) ([]*unstructured.Unstructured, error) {
	for document := range strings.SplitSeq(text, "\n---\n") {
		if len(document) > limit.HelmDocumentBytes {
			return nil, fmt.Errorf("a document in its %s is larger than the limit of %d MiB", part, limit.HelmDocumentBytes>>20)
		}
	}
	located, err := manifest.ParseSaved(part, []byte(text))
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	objects := make([]*unstructured.Unstructured, len(located))
	for i := range located {
		if objects[i] = located[i].Object; manifest.IsSecret(objects[i]) {
			apply.FoldStringData(objects[i])
		}
	}
	return objects, nil
}
