package chartrepo

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/hubward/hubward/internal/limit"
)

// wholeIndexBytes is the size up to which an index is parsed in one piece, and so may be any YAML. Parsing
// takes some twenty times a file's size, and public indexes reach tens of megabytes; those are written by
// Helm or its like, in block style or as JSON, and are read one version at a time.
const wholeIndexBytes = 1 << 20

const byteOrderMark = "\ufeff"

var (
	errNotIndex      = errors.New("it is not a Helm repository's index, as it has no entries")
	errEntryTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", limit.ChartIndexEntryBytes>>20)
)

// chartVersion is one version of a chart in an index.
type chartVersion struct {
	Version string   `json:"version" yaml:"version"`
	URLs    []string `json:"urls"    yaml:"urls"`
	Digest  string   `json:"digest"  yaml:"digest"`
}

func readIndexFile(path, chart string) ([]chartVersion, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readIndex(file, chart)
}

func readIndex(content io.ReaderAt, chart string) ([]chartVersion, error) {
	reader := bufio.NewReaderSize(io.NewSectionReader(content, 0, math.MaxInt64), wholeIndexBytes)
	if start, _ := reader.Peek(3); string(start) == byteOrderMark {
		_, _ = reader.Discard(3) // They have been peeked.
	}
	start, err := reader.Peek(wholeIndexBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) && (err == nil || json.Valid(start)):
		return scanJSON(json.NewDecoder(reader), chart)
	case err == nil:
		return scanYAML(content, chart)
	}
	var whole struct {
		Entries map[string]yaml.Node `yaml:"entries"`
	}
	if err := yaml.Unmarshal(start, &whole); err != nil || whole.Entries == nil {
		return nil, errNotIndex
	}
	var entries []chartVersion
	if node, found := whole.Entries[chart]; found {
		err := node.Decode(&entries)
		return entries, err
	}
	return nil, nil
}

func scanJSON(decoder *json.Decoder, chart string) (entries []chartVersion, err error) {
	found := false
	err = eachMember(decoder, func(key json.Token) error {
		if key != "entries" {
			return decoder.Decode(new(json.RawMessage))
		}
		found = true
		return eachMember(decoder, func(name json.Token) error {
			if name == chart {
				return decoder.Decode(&entries)
			}
			return decoder.Decode(new([]struct{}))
		})
	})
	if err == nil && !found {
		err = errNotIndex
	}
	return entries, err
}

// eachMember reads an object. visit must consume each key's value.
func eachMember(decoder *json.Decoder, visit func(key json.Token) error) error {
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return errNotIndex
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err == nil {
			err = visit(key)
		}
		if err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}
