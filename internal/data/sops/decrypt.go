package sops

import (
	"crypto/cipher"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"
	"time"
)

// Decrypt returns what `sops decrypt` would print, once the MAC has been checked. An error is an *Error.
func (f *File) Decrypt(keys Keys) (*Text, error) {
	key, err := f.unlock(keys)
	if err != nil {
		return nil, err
	}
	text, err := f.rewrite(key, nil)
	if err == nil && Encrypted(text.Data) {
		return nil, errorf(0, "this file was encrypted twice")
	}
	return text, err
}

// rewriter makes one pass over a file.
type rewriter struct {
	*File
	// key is nil for a pass that decrypts nothing, and placeholders for one that gives plain text.
	key          cipher.AEAD
	placeholders *placeholders
	sum          hash.Hash
	text         Text
	// document is the index of the present one, and isObject says that it is a Kubernetes object.
	document int
	isObject bool
}

func (f *File) rewrite(key cipher.AEAD, placeholders *placeholders) (*Text, error) {
	r := &rewriter{File: f, key: key, placeholders: placeholders, sum: sha512.New()}
	if f.macOnlyEncrypted {
		start := sha256.Sum256([]byte("sops"))
		r.sum.Write(start[:])
	}
	documents := make([]node, len(f.documents))
	var err error
	for i, document := range f.documents {
		r.document, r.isObject = i, document.child("apiVersion") != nil && document.child("kind") != nil
		r.text.starts = append(r.text.starts, document.line)
		if documents[i], err = r.branch(document, nil, false); err != nil {
			return nil, err
		}
	}
	if key != nil && !r.macFits() {
		return nil, errorf(0, "the MAC of this file does not match: it was edited or merged without sops; it is encrypted for %v", f.Lock)
	}
	if r.text.Data, err = f.write(documents); err != nil {
		return nil, errorf(0, "this file has a value that its format cannot hold")
	}
	r.text.separators = separatorsIn(r.text.Data)
	return &r.text, nil
}

func (r *rewriter) macFits() bool {
	stored, ok := parseSealed(r.mac)
	if !ok {
		return false
	}
	want, err := stored.open(r.key, r.modified.Format(time.RFC3339))
	return err == nil && subtle.ConstantTimeCompare(want, fmt.Appendf(nil, "%X", r.sum.Sum(nil))) == 1
}

// branch rewrites a map or a list. The rule has matched if it did so for any of the keys.
func (r *rewriter) branch(from node, keys []string, matched bool) (node, error) {
	made := from
	made.children = make([]node, 0, len(from.children))
	for _, child := range from.children {
		its, matched := keys, matched
		if from.shape == shapeMap && !child.isComment() {
			its, matched = append(slices.Clip(keys), child.key), matched || r.rule.matches != nil && r.rule.matches(child.key)
		}
		keep := true
		var err error
		switch {
		case child.isComment():
			child, keep = r.comment(child, its)
		case child.shape != shapeScalar:
			child, err = r.branch(child, its, matched)
		case from.shape == shapeList && strings.HasSuffix(child.text(), ",type:"+typeComment+"]") && r.isEncrypted(child, matched):
			// A list has its encrypted comments as items.
			child.shape = shapeComment
			child, keep = r.comment(child, its)
		case child.value != nil:
			child.value, err = r.scalar(child, its, matched)
		}
		if err != nil {
			return made, err
		} else if keep {
			made.children = append(made.children, child)
		}
	}
	return made, nil
}

func (r *rewriter) isEncrypted(scalar node, matched bool) bool {
	if r.rule.matches == nil {
		return strings.HasPrefix(scalar.text(), ciphertext)
	}
	return matched == r.rule.encrypts
}

// comment drops one that stays encrypted, as no MAC covers comments. A parser may see one a level away from where it was.
func (r *rewriter) comment(from node, keys []string) (made node, keep bool) {
	value, isSealed := parseSealed(from.text())
	if !isSealed {
		return from, true
	}
	for depth := len(keys); depth >= 0 && r.placeholders == nil; depth-- {
		if plain, err := value.openAt(r.key, keys[:depth]); err == nil {
			// sops moves an inline comment above its value as it decrypts.
			from.shape, from.value = shapeComment, string(plain)
			return from, true
		}
	}
	return from, false
}

func (r *rewriter) scalar(from node, keys []string, matched bool) (any, error) {
	if !r.isEncrypted(from, matched) || from.value == "" {
		if !r.macOnlyEncrypted {
			_, _ = io.WriteString(r.sum, spelling(from.value))
		}
		return from.value, nil
	}
	found := Value{Document: r.document, Keys: keys, Names: r.isObject && namesObject(keys)}
	value, isSealed := parseSealed(from.text())
	if !isSealed || value.valueType == typeComment {
		return nil, errorf(from.line, "%s should be encrypted and is not, so the file cannot match its MAC: it was edited without sops", found.Path())
	}
	var plain any
	if r.key != nil {
		opened, err := value.openAt(r.key, keys)
		if err == nil {
			plain, err = value.typed(string(opened))
		}
		if err != nil {
			return nil, errorf(from.line, "%s cannot be decrypted, so the file does not match its MAC: the value was changed, renamed or moved without sops", found.Path())
		}
		_, _ = io.WriteString(r.sum, spelling(plain))
	}
	if r.placeholders != nil {
		found.Mark = r.placeholders.mark(found, value, plain)
		plain, r.text.Nameless = r.placeholder(found, value), r.text.Nameless || found.Names
	}
	_, found.IsText = plain.(string)
	found.Text = spelling(plain)
	r.text.Values = append(r.text.Values, found)
	return plain, nil
}

func namesObject(keys []string) bool {
	if len(keys) == 2 && keys[0] == "metadata" {
		return keys[1] == "name" || keys[1] == "namespace"
	}
	return len(keys) == 1 && (keys[0] == "apiVersion" || keys[0] == "kind")
}
