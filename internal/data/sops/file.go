package sops

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/limit"
)

const (
	metadataKey = "sops"
	// binaryKey holds the whole of a file that has none of the formats which SOPS knows.
	binaryKey = "data"
)

// File is an encrypted file that has been parsed.
type File struct {
	Lock Lock
	// Binary says that the file was encrypted as one value, so that not even its keys show.
	Binary bool

	name      string
	documents []node
	settings
	write func(documents []node) ([]byte, error)
}

var (
	iniMark    = regexp.MustCompile(`(?m)^\[sops\]\s*$`)
	dotenvMark = regexp.MustCompile(`(?m)^sops_mac=`)
)

// Parse reads UTF-8 text for which Encrypted holds. The content tells the format, since files get names such as
// app.env.enc. An error is an *Error.
func Parse(name string, text []byte) (*File, error) {
	if len(text) > limit.EncryptedFileBytes {
		return nil, errorf(0, "this encrypted file is larger than the limit of %d MiB", limit.EncryptedFileBytes>>20)
	}
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	file, read, isJSON := &File{name: name, write: writeYAML}, readYAML, json.Valid(text)
	switch {
	case isJSON:
		read, file.write = readJSON, writeJSON
	case iniMark.Match(text):
		read, file.write = readINI, writeINI
	case dotenvMark.Match(text):
		read, file.write = readDotenv, writeDotenv
	}
	var err error
	if file.documents, err = read(text); err != nil {
		return nil, err
	}
	if err := file.takeMetadata(); err != nil {
		return nil, err
	}
	if only := file.documents[0].children; isJSON && path.Ext(name) != ".json" && len(only) == 1 && only[0].key == binaryKey && only[0].shape == shapeScalar {
		file.Binary, file.write = true, writeBinary
	}
	return file, nil
}

// takeMetadata moves the block that each document repeats into the file's settings.
func (f *File) takeMetadata() error {
	if len(f.documents) == 0 || f.documents[0].child(metadataKey) == nil {
		return errorf(0, "this file has both plain and encrypted documents: encrypt it as a whole, or split it")
	}
	if err := f.readMetadata(*f.documents[0].child(metadataKey)); err != nil {
		return err
	}
	for i, document := range f.documents {
		if block := document.child(metadataKey); block != nil {
			if mac := block.child("mac"); mac == nil || mac.text() != f.mac {
				return errorf(document.line, "this document was encrypted apart from the first: encrypt the file as a whole, or split it")
			}
		}
		f.documents[i].children = slices.DeleteFunc(document.children, func(child node) bool { return child.key == metadataKey })
	}
	return nil
}

// Text is a file with its values decrypted, or with placeholders for them.
type Text struct {
	Data []byte
	// Values are those that were encrypted, in order.
	Values []Value
	// Nameless says that a placeholder stands for an object's kind or name.
	Nameless bool

	// starts has the line on which each document starts in the encrypted file, and separators those that part them in Data.
	starts, separators []int
}

// Value is one of a Text's.
type Value struct {
	Document int
	// Keys lead to it. Lists do not show among them.
	Keys []string
	Text string
	// IsText says that it is no number, boolean or time.
	IsText bool
	// Names says that it is an object's API version, kind, name or namespace.
	Names bool
	// Mark changes with the value, and tells nothing of it. Only placeholders have one.
	Mark string
}

// Path returns the keys, with dots between.
func (v Value) Path() string { return strings.Join(v.Keys, ".") }

// LineOf returns the line of the encrypted file that starts the document which has a line of Data.
func (t *Text) LineOf(line int) int {
	document, _ := slices.BinarySearch(t.separators, line)
	return t.starts[min(document, len(t.starts)-1)]
}

func separatorsIn(data []byte) (lines []int) {
	number := 0
	for line := range bytes.Lines(data) {
		if number++; string(line) == "---\n" {
			lines = append(lines, number)
		}
	}
	return lines
}
