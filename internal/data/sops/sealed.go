package sops

import (
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The types of value that need telling apart from the others.
const (
	typeInt     = "int"
	typeFloat   = "float"
	typeBool    = "bool"
	typeTime    = "time"
	typeComment = "comment"
)

// sealed is one encrypted value.
type sealed struct {
	data, nonce, tag []byte
	valueType        string
}

var sealedForm = regexp.MustCompile(`^` + regexp.QuoteMeta(ciphertext) + `data:([^,]*),iv:([^,]+),tag:([^,]+),type:(str|bytes|int|float|bool|time|comment)\]$`)

func parseSealed(text string) (value sealed, ok bool) {
	match := sealedForm.FindStringSubmatch(text)
	if match == nil {
		return value, false
	}
	for i, part := range []*[]byte{&value.data, &value.nonce, &value.tag} {
		var err error
		if *part, err = base64.StdEncoding.DecodeString(match[i+1]); err != nil {
			return value, false
		}
	}
	value.valueType = match[4]
	return value, len(value.nonce) == nonceSize
}

// open checks the value against what it was bound to.
func (s sealed) open(key cipher.AEAD, boundTo string) ([]byte, error) {
	return key.Open(nil, s.nonce, slices.Concat(s.data, s.tag), []byte(boundTo))
}

// openAt opens a value that is bound to the keys which lead to it.
func (s sealed) openAt(key cipher.AEAD, keys []string) ([]byte, error) {
	boundTo := strings.Join(keys, ":") + ":"
	plain, err := s.open(key, boundTo)
	if err != nil && len(keys) == 1 {
		// sops takes the byte order mark of a dotenv file for a part of its first key.
		return s.open(key, byteOrderMark+boundTo)
	}
	return plain, err
}

// errWrongType replaces the parsers' errors, which quote the text.
var errWrongType = errors.New("the value is not of its type")

func (s sealed) typed(plain string) (value any, err error) {
	switch s.valueType {
	case typeInt:
		value, err = strconv.Atoi(plain)
	case typeFloat:
		value, err = strconv.ParseFloat(plain, 64)
	case typeBool:
		value, err = strconv.ParseBool(plain)
	case typeTime:
		value, err = time.Parse(time.RFC3339, plain)
	default:
		value = plain
	}
	if err != nil {
		return nil, errWrongType
	}
	return value, nil
}
