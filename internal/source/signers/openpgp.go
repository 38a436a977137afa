package signers

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const (
	pgpKeysBegin = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	pgpKeysEnd   = "-----END PGP PUBLIC KEY BLOCK-----"
)

// pgpKeys may have several copies of one key, as a file does that a newer export was appended to.
type pgpKeys openpgp.EntityList

// addArmored reads the block that the lines start with, and returns how many it has.
func (k *pgpKeys) addArmored(lines []string) (taken int, err error) {
	var text strings.Builder
	for i, line := range lines {
		if line = strings.TrimSpace(line); i > 0 && line == pgpKeysBegin {
			break
		}
		if text.WriteString(line + "\n"); line != pgpKeysEnd {
			continue
		}
		block, err := armor.Decode(strings.NewReader(text.String()))
		if err != nil {
			return 0, errors.New("the OpenPGP block that starts here is damaged")
		}
		return i + 1, k.add(block.Body)
	}
	return 0, errors.New("the OpenPGP block that starts here has no end")
}

// add does not use ReadKeyRing, which skips what it cannot read, though that may be a revocation.
func (k *pgpKeys) add(keyring io.Reader) error {
	packets := packet.NewReader(keyring)
	for number := 1; ; number++ {
		entity, err := openpgp.ReadEntity(packets)
		switch {
		case errors.Is(err, io.EOF) && number > 1:
			return nil
		case err != nil:
			return fmt.Errorf("OpenPGP key %d cannot be read; write the keys out with gpg --export: %w", number, err)
		case entity.PrivateKey != nil:
			return errPrivateKey
		}
		if self, _ := entity.PrimarySelfSignature(); self == nil {
			return fmt.Errorf("the OpenPGP key %X has no valid user ID", entity.PrimaryKey.Fingerprint)
		}
		*k = append(*k, entity)
	}
}

func (k pgpKeys) verify(payload, armored []byte, now time.Time) error {
	signature, encoded := readPGPSignature(armored)
	if signature == nil {
		return errUnreadable
	}
	if signature.CreationTime.After(now) {
		// The library takes a signature from a clock that is ahead for an expired one.
		now = signature.CreationTime
	}
	id, config := *signature.IssuerKeyId, &packet.Config{Time: func() time.Time { return now }}
	keys, err := openpgp.EntityList(k).KeysById(id), pgperrors.ErrUnknownIssuer
	for _, key := range keys {
		if _, err = openpgp.CheckDetachedSignature(openpgp.EntityList{key.Entity}, bytes.NewReader(payload), bytes.NewReader(encoded), config); err == nil {
			break
		}
	}
	var why string
	switch {
	case len(keys) == 0:
		why = errNotListed.Error()
	case errors.Is(err, pgperrors.ErrKeyRevoked), slices.ContainsFunc(keys, func(key openpgp.Key) bool { return k.revoked(key, now) }):
		why = "is revoked"
	case err == nil:
		return nil
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		why = "is not a signing key"
	case errors.Is(err, pgperrors.ErrKeyExpired):
		why = "has expired"
	case errors.Is(err, pgperrors.ErrSignatureExpired):
		return errors.New("its signature has expired")
	default:
		return errMismatch
	}
	return fmt.Errorf("it is signed by the OpenPGP key %016X, which %s", id, why)
}

// revoked lets a revocation in any copy of a key count.
func (k pgpKeys) revoked(key openpgp.Key, now time.Time) bool {
	return key.Revoked(now) || slices.ContainsFunc(k, func(other *openpgp.Entity) bool {
		return bytes.Equal(other.PrimaryKey.Fingerprint, key.Entity.PrimaryKey.Fingerprint) && other.Revoked(now)
	})
}

// readPGPSignature returns nil unless there is exactly one signature, as git demands.
func readPGPSignature(armored []byte) (signature *packet.Signature, encoded []byte) {
	block, err := armor.Decode(bytes.NewReader(armored))
	if err != nil || bytes.Count(armored, []byte("-----BEGIN ")) != 1 {
		return nil, nil
	}
	if encoded, err = io.ReadAll(block.Body); err != nil {
		return nil, nil
	}
	reader := bytes.NewReader(encoded)
	first, err := packet.Read(reader)
	if signature, _ = first.(*packet.Signature); err != nil || signature == nil || signature.IssuerKeyId == nil || reader.Len() > 0 {
		return nil, nil
	}
	return signature, encoded
}
