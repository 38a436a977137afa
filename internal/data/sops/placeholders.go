package sops

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// UnknownGroup is the API group of an object whose kind is encrypted.
const UnknownGroup = "encrypted.invalid"

// A placeholder for text starts with placeholderWord. Its least length leaves room for a mark, and is whole in base64.
const (
	placeholderWord     = "encrypted"
	shortestPlaceholder = 16
)

// WithPlaceholders returns the file with a stand-in of the same type for each encrypted value. If the keys open the
// file its MAC is checked, and a mark follows the plain text; else it follows the ciphertext, which also changes when
// a file is encrypted anew. An error is an *Error.
func (f *File) WithPlaceholders(keys Keys) (*Text, error) {
	if !f.Lock.OpensWith(keys.Recipients()) {
		return f.rewrite(nil, &placeholders{})
	}
	key, err := f.unlock(keys)
	if err != nil {
		return nil, err
	}
	marks := &placeholders{}
	for _, one := range keys {
		marks.salt = append(marks.salt, one.secret()...)
	}
	return f.rewrite(key, marks)
}

// placeholders marks values. The salt keeps anyone who lacks the keys from testing guesses against a mark.
type placeholders struct{ salt []byte }

func (p *placeholders) mark(of Value, value sealed, plain any) string {
	sum := hmac.New(sha256.New, p.salt)
	if plain == nil {
		sum.Write(value.tag)
	} else {
		fmt.Fprintf(sum, "%q %s", of.Keys, spelling(plain))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// placeholder is no shorter than the text that it stands for, as charts check lengths. The ciphertext shows that anyway.
func (r *rewriter) placeholder(of Value, value sealed) any {
	switch {
	case of.Names:
		return r.placeholderName(of.Path())
	case r.Binary:
		// Whatever its format is, this is most likely a comment in it.
		return "# " + placeholderText(of.Mark, 0) + "\n"
	case value.valueType == typeInt:
		return 1
	case value.valueType == typeFloat:
		return 1.0
	case value.valueType == typeBool:
		return false
	case value.valueType == typeTime:
		return time.Unix(0, 0).UTC()
	case r.isObject && (of.Keys[0] == "data" || of.Keys[0] == "binaryData"):
		return placeholderText(of.Mark, (len(value.data)+3)/4*4)
	}
	return placeholderText(of.Mark, len(value.data))
}

func placeholderText(mark string, length int) string {
	length = max(length, shortestPlaceholder)
	return (placeholderWord + mark + strings.Repeat("0", length))[:length]
}

// placeholderName gives an object the same name whenever its file is encrypted, and leaves its namespace to the app.
func (r *rewriter) placeholderName(field string) string {
	apiVersion, kind := guessKind(r.documents[r.document])
	switch field {
	case "apiVersion":
		return apiVersion
	case "kind":
		return kind
	case "metadata.name":
		sum := sha256.Sum256(fmt.Append(nil, r.name, r.document))
		return placeholderText(hex.EncodeToString(sum[:]), 0)
	}
	return ""
}

// guessKind tells a Secret and a ConfigMap by their fields and by the length of their kind.
func guessKind(object node) (apiVersion, kind string) {
	kind = object.child("kind").text()
	if value, isSealed := parseSealed(kind); isSealed {
		kind = "Encrypted"
		for _, known := range []string{"Secret", "ConfigMap"} {
			if len(value.data) == len(known) && object.child("spec") == nil {
				kind = known
			}
		}
	}
	if kind == "Secret" || kind == "ConfigMap" {
		return "v1", kind
	}
	return UnknownGroup + "/v1", kind
}

// HasPlaceholder reports whether a text has a placeholder in it, of which a template may have cut off the end.
func HasPlaceholder(text string) bool {
	const markStart = 3
	for _, rest := range strings.Split(text, placeholderWord)[1:] {
		if len(rest) >= markStart && strings.Trim(rest[:markStart], "0123456789abcdef") == "" {
			return true
		}
	}
	return false
}
