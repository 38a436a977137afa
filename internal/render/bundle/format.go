// Package bundle finds the files that an app needs, and packs them into content-addressed bundles.
//
// A bundle is the bytes "HWB", a version byte, the unpacked size as a varint, and one Zstandard frame.
// Unpacked, it is a name and a content for each file, sorted by name, each after its length as a varint.
package bundle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/hubward/hubward/internal/limit"
)

const (
	magic         = "HWB"
	formatVersion = 1
)

// Area is the start of a file's name in a bundle, and says what the file is for.
type Area string

// The areas.
const (
	// AreaChart holds a chart with its dependencies, by path within the chart.
	AreaChart Area = "chart/"
	// AreaOrigin maps a subchart's directory within the chart to the place that it was copied from.
	AreaOrigin Area = "origin/"
	// AreaWithheld says, by path within the chart, why each file that a template may read is not in AreaChart.
	AreaWithheld Area = "withheld/"
	// AreaValues holds a Helm value file.
	AreaValues Area = "values/"
	// AreaParameter holds the file of one of Helm's fileParameters.
	AreaParameter Area = "parameter/"
	// AreaManifests holds plain manifests, by path in the repo.
	AreaManifests Area = "manifests/"
	// AreaSkipped names, without their content, files that lie among plain manifests and are none.
	AreaSkipped Area = "skipped/"
	// AreaKustomize holds what Kustomize may read, by path in the repo.
	AreaKustomize Area = "kustomize/"
	// AreaRemotes holds the Origin of each remote base or file, by the directory in which AreaKustomize has it.
	AreaRemotes Area = "remotes/"
	// AreaInflations holds, by a kustomization's directory, the list of what it asks of charts.
	AreaInflations Area = "inflations/"
)

// File is one file of a bundle.
type File struct {
	Name string
	Data []byte
}

// Files are the files of one or more bundles.
type Files []File

// In returns the files of an area, in order, named without the area.
func (f Files) In(area Area) Files {
	var found Files
	for _, file := range f {
		if name, ok := strings.CutPrefix(file.Name, string(area)); ok {
			found = append(found, File{name, file.Data})
		}
	}
	return found
}

var errDamaged = errors.New("the bundle is damaged")

// The settings decide the bytes, and so every digest: changing them makes every app look changed.
var encoder = sync.OnceValue(func() *zstd.Encoder {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedDefault), zstd.WithEncoderConcurrency(2),
		zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
	utilruntime.Must(err)
	return encoder
})

var decoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecoderLowmem(true), zstd.WithDecodeAllCapLimit(true))
	utilruntime.Must(err)
	return decoder
})

func encode(files map[string][]byte) ([]byte, error) {
	size := 0
	for name, data := range files {
		size += len(name) + len(data) + 2*binary.MaxVarintLen32
	}
	plain := make([]byte, 0, size)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		plain = append(binary.AppendUvarint(plain, uint64(len(name))), name...)
		plain = append(binary.AppendUvarint(plain, uint64(len(files[name]))), files[name]...)
	}
	if err := checkSize(len(files), uint64(len(plain))); err != nil {
		return nil, err
	}
	header := binary.AppendUvarint(append([]byte(magic), formatVersion), uint64(len(plain)))
	// The copy sheds the encoder's spare capacity, which a cache would keep.
	return bytes.Clone(encoder().EncodeAll(plain, header)), nil
}

func checkSize(files int, size uint64) error {
	switch {
	case files > limit.BundleFiles:
		return fmt.Errorf("the source has more than the limit of %d files", limit.BundleFiles)
	case size > limit.BundleBytes:
		return fmt.Errorf("the source's files are larger than the limit of %d MiB", limit.BundleBytes>>20)
	}
	return nil
}

// Unpack returns a bundle's files, sorted by name. It spends no more memory than the limit on a bundle's size.
func Unpack(packed []byte) (Files, error) {
	rest, ok := bytes.CutPrefix(packed, []byte(magic))
	if !ok || len(rest) == 0 {
		return nil, errDamaged
	}
	if rest[0] != formatVersion {
		return nil, fmt.Errorf("the bundle has format version %d, and this program reads version %d: upgrade it", rest[0], formatVersion)
	}
	size, width := binary.Uvarint(rest[1:])
	if width <= 0 {
		return nil, errDamaged
	}
	if err := checkSize(0, size); err != nil {
		return nil, err
	}
	plain, err := decoder().DecodeAll(rest[1+width:], make([]byte, 0, size))
	if err != nil || uint64(len(plain)) != size {
		return nil, errDamaged
	}
	var files Files
	for len(plain) > 0 {
		var name, data []byte
		if name, plain, ok = cutField(plain); ok {
			data, plain, ok = cutField(plain)
		}
		if !ok || len(files) == limit.BundleFiles {
			return nil, errDamaged
		}
		files = append(files, File{string(name), data})
	}
	return files, nil
}

func cutField(data []byte) (field, rest []byte, ok bool) {
	size, width := binary.Uvarint(data)
	if width <= 0 || size > uint64(len(data[width:])) {
		return nil, nil, false
	}
	data = data[width:]
	return data[:size:size], data[size:], true
}
