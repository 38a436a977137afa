package agentidentity

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
)

// Helm keeps each revision of a release in a Secret, as JSON, gzipped and in base64.
const (
	helmRecordType = "helm.sh/release.v1"
	helmRecordKey  = "release"
	// helmRecordBytes is far more than the agent's chart comes to.
	helmRecordBytes = 4 << 20
)

// removeToken takes the join token with an ID out of a Secret, and reports whether it was there.
func removeToken(secret *corev1.Secret, id string) (found bool) {
	if secret.Type == helmRecordType {
		record, found := recordWithoutToken(secret.Data[helmRecordKey], id)
		if found {
			secret.Data[helmRecordKey] = record
		}
		return found
	}
	for key, value := range secret.Data {
		if isToken(value, id) {
			secret.Data[key], found = []byte{}, true
		}
	}
	if found {
		delete(secret.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	return found
}

func isToken(content []byte, id string) bool {
	// UTF-16 and line breaks make a token longer.
	if len(content) > 4*limit.TokenBytes {
		return false
	}
	token, err := decodeToken(content)
	if err != nil {
		return false
	}
	claims, err := auth.ReadToken(auth.JoinToken, token)
	return err == nil && claims.ID == id
}

// recordWithoutToken makes a Helm record that of a release whose token was empty. It has the token among its values,
// which a parent chart may nest, and in base64 in its manifest.
func recordWithoutToken(stored []byte, id string) (cleaned []byte, found bool) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	if err != nil {
		return nil, false
	}
	record, err := io.ReadAll(io.LimitReader(unzipped, helmRecordBytes))
	if err != nil || !json.Valid(record) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(record))
	cleaned = record
	for next, err := decoder.Token(); err == nil; next, err = decoder.Token() {
		if text, ok := next.(string); ok && isToken([]byte(text), id) {
			// Marshalling a string cannot fail.
			quoted, _ := json.Marshal(text)
			cleaned, found = bytes.ReplaceAll(cleaned, quoted, []byte(`""`)), true
			cleaned = bytes.ReplaceAll(cleaned, base64.StdEncoding.AppendEncode(nil, []byte(strings.TrimSpace(text))), []byte("''"))
		}
	}
	if !found {
		return nil, false
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	// Writing to memory cannot fail.
	_, _ = zipper.Write(cleaned)
	_ = zipper.Close()
	return base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), true
}
