// Package sops recognises files that SOPS has encrypted, and decrypts those that have age keys.
package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// ErrEncrypted follows the name of a file that would be used as ciphertext.
var ErrEncrypted = errors.New("is encrypted with SOPS, and agents decrypt only manifests, Kustomize's inputs and Helm's value files")

const (
	byteOrderMark = "\uFEFF"
	ciphertext    = "ENC[AES256_GCM,"
	// operatorKind ends the kinds of the objects that carry SOPS data to an operator in the cluster.
	operatorKind = "SopsSecret"
)

var (
	separator = regexp.MustCompile(`(?m)^---(?:\s|$)`)
	// metadata matches the MAC or the time that SOPS gives every file: as YAML, as flow YAML, as dotenv and as INI. One
	// that is indented is only quoted by the file.
	metadata = regexp.MustCompile(`(?m)(?:^["']?sops["']?:.*\n(?:(?:[ \t#].*|\r?)\n)*?[ \t]+` +
		`|^(?:\{.*[\s,]|\{)?sops:\s*\{.*\b` +
		`|^sops_` +
		`|^\[sops\]\s*\n(?:.*\n)*?)(?:mac\s*[:=]\s*["']?` + regexp.QuoteMeta(ciphertext) + `|lastmodified\s*[:=])`)
	// encryptedValue is the form in which SOPS writes one value.
	encryptedValue = regexp.MustCompile(`^\s*` + regexp.QuoteMeta(ciphertext) + `data:[^,\s]*,iv:[^,\s]+,tag:[^,\s]+,type:\w+\]\s*$`)
	operatorObject = regexp.MustCompile(`(?m)^kind:\s*["']?\w*` + operatorKind + `\b`)
)

// Encrypted reports whether UTF-8 text is a SOPS file in any format; a binary one is written as JSON. An object
// that an operator decrypts, such as a SopsSecret, is not one. The text need not parse, so it may be a template.
func Encrypted(text []byte) bool {
	if !bytes.Contains(text, []byte(ciphertext)) {
		return false
	}
	return slices.ContainsFunc(separator.Split(strings.TrimPrefix(string(text), byteOrderMark), -1), func(document string) bool {
		var object struct {
			Kind json.RawMessage `json:"kind"`
			SOPS struct {
				MAC      string `json:"mac"`
				Modified string `json:"lastmodified"`
			} `json:"sops"`
		}
		if json.Unmarshal([]byte(document), &object) == nil {
			return (strings.HasPrefix(object.SOPS.MAC, ciphertext) || object.SOPS.Modified != "") && !bytes.HasSuffix(object.Kind, []byte(operatorKind+`"`))
		}
		return metadata.MatchString(document) && !operatorObject.MatchString(document)
	})
}

// EncryptedValue reports whether all of text is one value that SOPS has encrypted.
func EncryptedValue(text []byte) bool { return encryptedValue.Match(text) }
