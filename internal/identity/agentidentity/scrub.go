package agentidentity

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"regexp"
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

// anyJWT finds a token within other text, such as an env file or Helm's values.
var anyJWT = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`)

// unwanted reports whether a join token is to go.
type unwanted func(token string, claims *auth.Claims) bool

// removeTokens takes join tokens out of a Secret, and reports whether any was there.
func removeTokens(secret *corev1.Secret, goes unwanted) (found bool) {
	if secret.Type == helmRecordType {
		record, found := recordWithoutToken(secret.Data[helmRecordKey], goes)
		if found {
			secret.Data[helmRecordKey] = record
		}
		return found
	}
	for key, value := range secret.Data {
		if rest := goes.cut(value); len(rest) < len(value) {
			secret.Data[key], found = rest, true
		}
	}
	if found {
		delete(secret.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	return found
}

// cut returns some content without its unwanted tokens.
func (goes unwanted) cut(content []byte) []byte {
	if goes.is(content) {
		return []byte{}
	}
	return anyJWT.ReplaceAllFunc(content, func(token []byte) []byte {
		if goes.is(token) {
			return nil
		}
		return token
	})
}

func (goes unwanted) is(content []byte) bool {
	// UTF-16 and line breaks make a token longer.
	if len(content) > 4*limit.TokenBytes {
		return false
	}
	token, err := decodeToken(content)
	if err != nil {
		return false
	}
	claims, err := auth.ReadToken(auth.JoinToken, token)
	return err == nil && goes(token, claims)
}

// recordWithoutToken makes a Helm record that of a release whose token was empty. It has the token among its values,
// which a parent chart may nest, and in base64 in its manifest.
func recordWithoutToken(stored []byte, goes unwanted) (cleaned []byte, found bool) {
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
		text, _ := next.(string)
		rest := goes.cut([]byte(text))
		if len(rest) == len(text) {
			continue
		}
		found = true
		if len(rest) == 0 {
			// Marshalling a string cannot fail.
			quoted, _ := json.Marshal(text)
			cleaned = bytes.ReplaceAll(cleaned, quoted, []byte(`""`))
			cleaned = bytes.ReplaceAll(cleaned, base64.StdEncoding.AppendEncode(nil, []byte(strings.TrimSpace(text))), []byte("''"))
		} else {
			cleaned = bytes.ReplaceAll(cleaned, base64.StdEncoding.AppendEncode(nil, []byte(text)), base64.StdEncoding.AppendEncode(nil, rest))
		}
	}
	if !found {
		return nil, false
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	// Writing to memory cannot fail.
	_, _ = zipper.Write(goes.cut(cleaned))
	_ = zipper.Close()
	return base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), true
}
