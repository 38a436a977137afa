package signers

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

const gitNamespace = "git"

var errNotListed = errors.New("is not among the allowed signers")

type sshEntries []sshEntry

func (entries sshEntries) verify(payload, armored []byte, at time.Time) error {
	signature, err := sshsig.Unarmor(armored)
	if err != nil {
		return errUnreadable
	}
	key := signature.PublicKey
	if err := sshsig.Verify(bytes.NewReader(payload), signature, key, signature.HashAlgorithm, gitNamespace); errors.Is(err, sshsig.ErrNamespaceMismatch) {
		return errors.New("its signature was made for another namespace than git")
	} else if err != nil {
		return errMismatch
	}
	if err := entries.allow(key, at); err != nil {
		if certificate, isCertificate := key.(*ssh.Certificate); isCertificate {
			return fmt.Errorf("it is signed by the SSH key %s with a certificate from %s, which %w",
				ssh.FingerprintSHA256(certificate.Key), ssh.FingerprintSHA256(certificate.SignatureKey), err)
		}
		return fmt.Errorf("it is signed by the SSH key %s, which %w", ssh.FingerprintSHA256(key), err)
	}
	return nil
}

// allow takes git's two steps: the first line that has the key gives the principals, and any line may then allow one of them.
func (entries sshEntries) allow(key ssh.PublicKey, at time.Time) error {
	var (
		valid []sshEntry
		cause = errNotListed
	)
	for _, entry := range entries {
		if err := entry.admits(key, at); err == nil {
			valid = append(valid, entry)
		} else if !errors.Is(err, errNotListed) {
			cause = err
		}
	}
	if len(valid) == 0 {
		return cause
	}
	for _, principal := range valid[0].principalsOf(key) {
		for _, entry := range valid {
			if inPatterns(gitNamespace, entry.namespaces) && inPatterns(principal, entry.principals) &&
				(!entry.authority || slices.Contains(entry.principalsOf(key), principal)) {
				return nil
			}
		}
	}
	if !inPatterns(gitNamespace, valid[0].namespaces) {
		return fmt.Errorf("line %d of the allowed signers does not allow in the namespace git", valid[0].line)
	}
	return valid[0].noPrincipal()
}

func (e sshEntry) admits(key ssh.PublicKey, at time.Time) error {
	certificate, isCertificate := key.(*ssh.Certificate)
	listed := key
	if e.authority && isCertificate {
		listed = certificate.SignatureKey
	}
	switch {
	case e.authority && !isCertificate, !bytes.Equal(listed.Marshal(), e.key.Marshal()):
		return errNotListed
	case at.Before(e.validAfter), !e.validBefore.IsZero() && at.After(e.validBefore):
		return fmt.Errorf("line %d of the allowed signers does not allow at the commit's date, %s", e.line, at.UTC().Format(time.RFC3339))
	case !e.authority:
		return nil
	case certificate.CertType != ssh.UserCert:
		return errors.New("is a host's certificate")
	}
	principals := e.principalsOf(key)
	if len(principals) == 0 {
		return e.noPrincipal()
	}
	// Critical options bound logins, and ssh-keygen does not heed them for a signature.
	checker := ssh.CertChecker{Clock: func() time.Time { return at }, SupportedCriticalOptions: slices.Collect(maps.Keys(certificate.CriticalOptions))}
	if err := checker.CheckCert(principals[0], certificate); err != nil {
		return fmt.Errorf("is not valid at the commit's date: %s", strings.TrimPrefix(err.Error(), "ssh: "))
	}
	return nil
}

func (e sshEntry) principalsOf(key ssh.PublicKey) []string {
	patterns := strings.Split(e.principals, ",")
	certificate, isCertificate := key.(*ssh.Certificate)
	if !e.authority || !isCertificate {
		return slices.DeleteFunc(patterns, func(pattern string) bool { return pattern == "" })
	}
	return slices.DeleteFunc(slices.Clone(certificate.ValidPrincipals), func(principal string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return fits(principal, pattern) })
	})
}

func (e sshEntry) noPrincipal() error {
	return fmt.Errorf("has no principal that line %d of the allowed signers allows", e.line)
}
