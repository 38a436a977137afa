package sops

import (
	"crypto/aes"
	"crypto/cipher"
	"io"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
)

const (
	dataKeySize = 32
	nonceSize   = 32
)

// CheckOpenable fails for a file that no set of age keys opens.
func (f *File) CheckOpenable() error {
	if f.Lock.OpensWith(f.Lock.Recipients()) {
		return nil
	}
	return errorf(0, "this file cannot be decrypted: it is encrypted for %v; add an age recipient with sops updatekeys", f.Lock)
}

// unlock returns the cipher of the file's values.
func (f *File) unlock(keys Keys) (cipher.AEAD, error) {
	if err := f.CheckOpenable(); err != nil {
		return nil, err
	}
	if have := keys.Recipients(); len(have) == 0 {
		return nil, errorf(0, "this file cannot be decrypted, as there is no age key: it is encrypted for %v", f.Lock)
	} else if !f.Lock.OpensWith(have) {
		return nil, errorf(0, "this file cannot be decrypted with the age keys at hand (%s): it is encrypted for %v", ListRecipients(have), f.Lock)
	}
	var shares [][]byte
	for _, group := range f.wrapped {
		if share := unwrap(group, keys); share != nil {
			shares = append(shares, share)
		}
	}
	var dataKey []byte
	if len(f.wrapped) > 1 && len(shares) >= f.Lock.Threshold {
		dataKey = combine(shares)
	} else if len(f.wrapped) == 1 && len(shares) == 1 {
		dataKey = shares[0]
	}
	if len(dataKey) != dataKeySize {
		return nil, errorf(0, "this file cannot be decrypted: its data key is damaged, or is not for the recipient beside it (%v)", f.Lock)
	}
	block, err := aes.NewCipher(dataKey)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithNonceSize(block, nonceSize)
}

// unwrap returns nil unless one of the keys opens the group.
func unwrap(group map[string]string, keys Keys) []byte {
	for _, key := range keys {
		wrapped, named := group[key.Recipient]
		if !named {
			continue
		}
		identity, _, _ := parseIdentity(key.secret()) // It has been parsed before.
		if plain, err := age.Decrypt(armor.NewReader(strings.NewReader(wrapped)), identity); err == nil {
			if share, err := io.ReadAll(plain); err == nil {
				return share
			}
		}
	}
	return nil
}

// combine joins Shamir shares, each of which is a point for every byte of the key and then the x that they share. It is
// Lagrange's formula at zero, in the field of AES. Shares that do not fit give nil or a wrong key.
func combine(shares [][]byte) []byte {
	key := make([]byte, dataKeySize)
	for _, share := range shares {
		if len(share) != dataKeySize+1 {
			return nil
		}
	}
	for i, share := range shares {
		weight := byte(1)
		for j, other := range shares {
			if i != j {
				weight = times(weight, times(other[dataKeySize], inverse(other[dataKeySize]^share[dataKeySize])))
			}
		}
		for at := range key {
			key[at] ^= times(share[at], weight)
		}
	}
	return key
}

// times takes the same time for any operands.
func times(a, b byte) (product byte) {
	const reduction = 0x1b
	for range 8 {
		product ^= a * (b & 1)
		a, b = a<<1^reduction*(a>>7), b>>1
	}
	return product
}

// inverse raises to the power of 254, which is 2+4+…+128.
func inverse(a byte) byte {
	result := byte(1)
	for range 7 {
		a = times(a, a)
		result = times(result, a)
	}
	return result
}
