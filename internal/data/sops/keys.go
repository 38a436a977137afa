package sops

import (
	"fmt"
	"slices"
	"strings"

	"filippo.io/age"
)

// Key is an age identity. Printing it gives only its recipient.
type Key struct {
	// Recipient is the public half, as files name it.
	Recipient string
	// secret is a function so that no way of printing a Key shows it.
	secret func() string
}

// Keys are the identities that may open an app's files.
type Keys []Key

// ParseKeys reads a file as age-keygen writes it, with any number of keys. An error never quotes the text, and comes
// with the keys that could be read.
func ParseKeys(text []byte) (keys Keys, err error) {
	for i, line := range strings.Split(strings.TrimPrefix(string(text), byteOrderMark), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			if key, mistake := parseKey(word); mistake == nil {
				keys = append(keys, key)
			} else if err == nil {
				err = fmt.Errorf("line %d %w", i+1, mistake)
			}
		}
	}
	return keys, err
}

func parseKey(word string) (Key, error) {
	_, recipient, err := parseIdentity(word)
	return Key{recipient, func() string { return word }}, err
}

func parseIdentity(word string) (identity age.Identity, recipient string, err error) {
	if classic, err := age.ParseX25519Identity(word); err == nil {
		return classic, classic.Recipient().String(), nil
	}
	if hybrid, err := age.ParseHybridIdentity(word); err == nil {
		return hybrid, hybrid.Recipient().String(), nil
	}
	what := "no age key"
	switch {
	case strings.HasPrefix(word, "AGE-SECRET-KEY-"):
		what = "an age key that is damaged"
	case strings.HasPrefix(word, "AGE-PLUGIN-"):
		what = "a key for an age plugin, which Hubward does not run"
	case strings.HasPrefix(word, "age1"):
		what = "a public key, where the private one belongs"
	}
	return nil, "", fmt.Errorf("has %s", what)
}

func (k Key) String() string { return k.Recipient }

// GobEncode lets a key travel to a worker.
func (k Key) GobEncode() ([]byte, error) { return []byte(k.secret()), nil }

// GobDecode is the reverse of GobEncode.
func (k *Key) GobDecode(encoded []byte) (err error) {
	*k, err = parseKey(string(encoded))
	return err
}

// Recipients returns the public halves, sorted and each once.
func (k Keys) Recipients() []string {
	recipients := make([]string, len(k))
	for i, key := range k {
		recipients[i] = key.Recipient
	}
	slices.Sort(recipients)
	return slices.Compact(recipients)
}
