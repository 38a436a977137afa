package secretstore

import (
	"sync"

	"github.com/klauspost/compress/zstd"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// One encoder with a small window serves the process: the defaults cost several MiB for each core.
var encoder = sync.OnceValue(func() *zstd.Encoder {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(512<<10), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
	utilruntime.Must(err)
	return encoder
})

var decoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	utilruntime.Must(err)
	return decoder
})

func compress(content []byte) []byte { return encoder().EncodeAll(content, nil) }

func decompress(packed []byte) ([]byte, error) { return decoder().DecodeAll(packed, nil) }
