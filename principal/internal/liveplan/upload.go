package liveplan

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// mostDoubts is room for those of an app's AppSet, of both kinds, and of its own files.
	mostDoubts = 3 * limit.PlanReasons
	// lineBytes is the longest line but a bundle's.
	lineBytes = limit.LiveDiffSpecBytes + 1<<20
	nameBytes = 253
)

var (
	errTooLarge = apistatus.Errorf(http.StatusRequestEntityTooLarge,
		"the content is over the limit of %d MiB or %d entries: choose fewer clusters or apps", limit.LiveDiffBytes>>20, limit.LiveDiffEntries)
	bundleLine = regexp.MustCompile(`^\s*\{\s*"bundle"\s*:`)
	digestText = regexp.MustCompile(`"[0-9a-f]{64}"`)
)

// Upload is the unmerged content of one call.
type Upload struct {
	bundles map[digest.Digest][]byte
	guard   *v1alpha1.DeletionGuard
	// clusters have their entries sorted by app.
	clusters map[string][]*entry
}

type entry = v1alpha1.PlanEntry

// Clusters counts those that it would change.
func (u *Upload) Clusters() int { return len(u.clusters) }

func readUpload(body io.Reader) (*Upload, error) {
	upload := &Upload{bundles: map[digest.Digest][]byte{}, clusters: map[string][]*entry{}}
	limited := &io.LimitedReader{R: body, N: limit.LiveDiffBytes + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, limit.LiveDiffBytes+2)
	for number := 1; lines.Scan(); number++ {
		if number > limit.LiveDiffEntries || limited.N == 0 {
			return nil, errTooLarge
		}
		if err := upload.add(lines.Bytes()); err != nil {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("line %d of the request's body: %s", number, limit.Clip(err.Error(), limit.MessageBytes)))
		}
	}
	if err := lines.Err(); err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the request's body, which has %s to arrive: %v", limit.LiveDiffUploadTime, err))
	}
	for cluster, entries := range upload.clusters {
		slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.App, b.App) })
		for i := 1; i < len(entries); i++ {
			if entries[i].App == entries[i-1].App {
				return nil, apierrors.NewBadRequest(fmt.Sprintf("the request has app %q twice for cluster %q", entries[i].App, cluster))
			}
		}
	}
	return upload, nil
}

func (u *Upload) add(line []byte) error {
	if bundleLine.Match(line) {
		// Only this one field is read, since a list of this length would take many times as much memory.
		var one struct {
			Bundle []byte `json:"bundle"`
		}
		err := json.Unmarshal(line, &one)
		u.bundles[digest.Of(one.Bundle)] = one.Bundle
		return err
	}
	if len(line) > lineBytes {
		return fmt.Errorf("the app is over the limit of %d MiB", limit.LiveDiffSpecBytes>>20)
	}
	one := new(entry)
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(one); {
	case errors.Is(err, io.EOF):
	case err != nil:
		return err
	case one.Guard != nil && one.App == "":
		u.guard = one.Guard
	case one.Cluster == "" || one.App == "" || max(len(one.Cluster), len(one.App)) > nameBytes:
		return errors.New("it must have a bundle, a guard, or the names of a cluster and an app")
	case one.Remove == (len(one.Spec) > 0):
		return errors.New("an app must have either a spec or remove")
	case len(one.Doubts) > mostDoubts || len(u.clusters[one.Cluster]) >= 2*limit.AppsPerCluster:
		return fmt.Errorf("it is over the limit of %d doubts, or of %d new and removed apps on a cluster", mostDoubts, 2*limit.AppsPerCluster)
	default:
		u.clusters[one.Cluster] = append(u.clusters[one.Cluster], one)
	}
	return nil
}

// bundleBytesOf returns the size of the bundles that some specs mention, without decoding those.
func (u *Upload) bundleBytesOf(entries []*entry) (size int64) {
	counted := map[digest.Digest]bool{}
	for _, entry := range entries {
		for _, quoted := range digestText.FindAll(entry.Spec, -1) {
			if name, err := digest.Parse(string(bytes.Trim(quoted, `"`))); err == nil && !counted[name] {
				counted[name] = true
				size += int64(len(u.bundles[name]))
			}
		}
	}
	return size
}
