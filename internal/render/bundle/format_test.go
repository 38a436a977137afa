package bundle

import (
	"bytes"
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

func TestFilesSurvivePacking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		files := rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.Byte())).Draw(t, "files")
		packed, err := encode(files)
		if err != nil {
			t.Fatal(err)
		}
		if again, _ := encode(files); !bytes.Equal(packed, again) {
			t.Fatal("the same files gave different bytes")
		}
		unpacked, err := Unpack(packed)
		if err != nil || len(unpacked) != len(files) {
			t.Fatalf("got %d of %d files, error %v", len(unpacked), len(files), err)
		}
		for _, file := range unpacked {
			if !bytes.Equal(file.Data, files[file.Name]) {
				t.Fatalf("%q changed", file.Name)
			}
		}
	})
}

// A new digest for the same files would make every app of every fleet look changed after an upgrade.
func TestDigestOfKnownFilesStaysTheSame(t *testing.T) {
	packed, err := encode(map[string][]byte{"chart/Chart.yaml": bytes.Repeat([]byte("name: web\nversion: 1.0.0\n"), 40), "chart/values.yaml": nil})
	if got := digest.Of(packed).Short(); err != nil || got != "9544177897af" {
		t.Errorf("digest %s, error %v", got, err)
	}
}

func TestUnpackRefusesWhatItCannotTrust(t *testing.T) {
	good, _ := encode(map[string][]byte{"a": make([]byte, 1<<20)})
	claiming := func(size uint64) []byte {
		return encoder().EncodeAll(make([]byte, 1<<20), binary.AppendUvarint([]byte("HWB\x01"), size))
	}
	for name, c := range map[string]struct {
		packed []byte
		want   string
	}{
		"empty":                 {nil, "damaged"},
		"cut short":             {good[:len(good)-3], "damaged"},
		"a later version":       {[]byte("HWB\x02..."), "upgrade"},
		"over the limit":        {claiming(limit.BundleBytes + 1), "limit of 64 MiB"},
		"larger than it claims": {claiming(10), "damaged"},
		"too many files":        {claiming(1 << 20), "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Unpack(c.packed)
			bundletest.WantError(t, err, c.want)
		})
	}
}

func FuzzUnpack(f *testing.F) {
	packed, _ := encode(map[string][]byte{"a": []byte("b")})
	f.Add(packed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if files, err := Unpack(data); err != nil && files != nil {
			t.Error("files came with an error")
		}
	})
}
