// Package digest names content by its SHA-256.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Digest is the SHA-256 of some content. As text it is 64 hexadecimal digits.
type Digest [sha256.Size]byte

// Of returns the digest of content.
func Of(content []byte) Digest { return sha256.Sum256(content) }

// Parse reads the text form.
func Parse(text string) (Digest, error) {
	var d Digest
	err := d.UnmarshalText([]byte(text))
	return d, err
}

// IsZero reports whether d names nothing.
func (d Digest) IsZero() bool { return d == Digest{} }

// String returns the text form, which is empty for the zero digest.
func (d Digest) String() string {
	if d.IsZero() {
		return ""
	}
	return hex.EncodeToString(d[:])
}

// Short returns enough of the digest for people to tell two apart.
func (d Digest) Short() string { return hex.EncodeToString(d[:6]) }

// Is reports whether text is the text form of d, without allocating.
func (d Digest) Is(text string) bool {
	var encoded [2 * sha256.Size]byte
	hex.Encode(encoded[:], d[:])
	return string(encoded[:]) == text
}

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(d)) {
		return fmt.Errorf("a digest has %d hexadecimal digits, not %d", hex.EncodedLen(len(d)), len(text))
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// ShortCommit cuts a commit's hash as git does for people.
func ShortCommit(commit string) string { return commit[:min(len(commit), 7)] }
