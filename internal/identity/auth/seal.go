package auth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
)

const sealingKeyBytes = 32

// Seal encrypts content so that only this hub's principals can open it, and only for the same purpose.
// The result can stand in a URL or a cookie.
func (k *Keyring) Seal(purpose string, content []byte) (string, error) {
	box, err := k.newest().box(purpose)
	if err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString(box.Seal(nil, nil, content, nil)), nil
}

// Open returns what Seal was given.
func (k *Keyring) Open(purpose, sealed string) ([]byte, error) {
	if raw, err := base64.RawURLEncoding.DecodeString(sealed); err == nil {
		for _, generation := range k.generations {
			box, err := generation.box(purpose)
			if err != nil {
				return nil, err
			}
			if content, err := box.Open(nil, nil, raw, nil); err == nil {
				return content, nil
			}
		}
	}
	return nil, errors.New("it was cut short, is from another hub, or its key has been retired")
}

// box derives its key from the signing key, so that it is shared and rotated with that.
func (g generation) box(purpose string) (cipher.AEAD, error) {
	secret, err := g.signingKey.Bytes()
	if err != nil {
		return nil, err
	}
	key, err := hkdf.Key(sha256.New, secret, nil, audiencePrefix+purpose, sealingKeyBytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
