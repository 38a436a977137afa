// Package bundletest gives the tests of packing and rendering their repos and remote charts.
package bundletest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Inputs serves trees by URL, the control repo's being "", and chart archives by exact reference.
type Inputs struct {
	source.Inputs

	Trees  map[string]filetree.Tree
	Charts map[source.ChartRef][]byte
	// Downloads are files by URL. Private are the URLs, of files or repos, that need the principal's credentials.
	Downloads map[string]string
	Private   []string
}

// Control returns inputs that have only a control repo.
func Control(tree filetree.Tree) *Inputs {
	return &Inputs{Trees: map[string]filetree.Tree{"": tree}, Charts: map[source.ChartRef][]byte{}}
}

// Repo implements source.Inputs.
func (in *Inputs) Repo(_ context.Context, url, _ string) (filetree.Tree, error) {
	if tree, found := in.Trees[url]; found {
		return tree, nil
	}
	return nil, fmt.Errorf("no repo at %s", url)
}

// Scopes implements source.Inputs.
func (in *Inputs) Scopes() source.Scopes { return source.Scopes{} }

// LinkedRepo implements source.Inputs.
func (in *Inputs) LinkedRepo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	if err := in.admit(ctx, url); err != nil {
		return nil, err
	}
	return in.Repo(ctx, url, revision)
}

// Download implements source.Inputs.
func (in *Inputs) Download(ctx context.Context, ref source.FileRef) (*source.Download, error) {
	text, found := in.Downloads[ref.URL]
	if err := in.admit(ctx, ref.URL); err != nil {
		return nil, err
	} else if !found {
		return nil, source.ErrNoFile
	}
	return &source.Download{Digest: digest.Of([]byte(text)).String(), Data: []byte(text)}, nil
}

func (in *Inputs) admit(ctx context.Context, url string) error {
	if source.ProjectOf(ctx) == source.Nobody && slices.Contains(in.Private, url) {
		return errors.New("the server answered 401 Unauthorized")
	}
	return nil
}

// Chart implements source.Inputs. A chart that it lacks is pending.
func (in *Inputs) Chart(_ context.Context, ref source.ChartRef) (*source.Chart, error) {
	if packed, found := in.Charts[ref]; found {
		return &source.Chart{Version: ref.Version, Digest: digest.Of(packed).String(), Archive: packed}, nil
	}
	return nil, source.ErrPending
}

// Files reads files written as a txtar archive.
func Files(text string) map[string]string {
	files := map[string]string{}
	for _, file := range txtar.Parse([]byte(text)).Files {
		files[file.Name] = string(file.Data)
	}
	return files
}

// Archive packages a chart's files as Helm does.
func Archive(t testing.TB, files map[string]string) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		headerErr := archive.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(files[name]))})
		_, err := archive.Write([]byte(files[name]))
		failures = append(failures, headerErr, err)
	}
	if err := errors.Join(append(failures, archive.Close(), zipped.Close())...); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

// Sources reads an app's sources from a YAML list.
func Sources(t testing.TB, text string) []v1alpha1.Source {
	t.Helper()
	var sources []v1alpha1.Source
	if err := yaml.UnmarshalStrict([]byte(text), &sources); err != nil {
		t.Fatal(err)
	}
	return sources
}

// WantError fails the test unless the error's text has every one of the parts.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}
