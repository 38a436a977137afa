// Package signers checks the signatures of git commits against a list of SSH and OpenPGP keys, as git verify-commit does.
package signers

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// List is the content of an allowed-signers file. It never changes.
type List struct {
	ssh sshEntries
	pgp pgpKeys
}

// Parse reads a binary OpenPGP keyring, or a text of SSH allowed signers and armored OpenPGP keys. The name is for errors.
// A line that ssh-keygen would skip with a complaint is an error, and so is a file with no key.
func Parse(name string, content []byte) (*List, error) {
	list := new(List)
	switch {
	case bytes.HasPrefix(content[min(len(content), 8):], []byte("KBXf")):
		return nil, fmt.Errorf("%s: this is GnuPG's own database; write the keys out with gpg --export", name)
	case !utf8.Valid(content) && content[0]&0x80 != 0:
		if err := list.pgp.add(bytes.NewReader(content)); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	default:
		if line, err := list.addText(strings.Split(string(content), "\n")); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, line, err)
		}
	}
	if len(list.ssh)+len(list.pgp) == 0 {
		return nil, fmt.Errorf("%s:1: the file has no key, so no commit could be followed", name)
	}
	return list, nil
}

// addText returns the number of the line that it fails at.
func (l *List) addText(lines []string) (number int, err error) {
	for i := 0; i < len(lines) && err == nil; i++ {
		number = i + 1
		switch line := strings.TrimSpace(lines[i]); {
		case line == "" || line[0] == '#':
		case line == pgpKeysBegin:
			var taken int
			taken, err = l.pgp.addArmored(lines[i:])
			i += taken - 1
		case strings.HasPrefix(line, "-----BEGIN") && strings.Contains(line, "PRIVATE KEY"):
			err = errPrivateKey
		default:
			var entry sshEntry
			entry, err = parseSSHEntry(line)
			entry.line = number
			l.ssh = append(l.ssh, entry)
		}
	}
	return number, err
}

var (
	errPrivateKey = errors.New("this is a private key, and only public keys belong here")
	errUnreadable = errors.New("its signature cannot be read")
	errMismatch   = errors.New("its signature does not match its content")
)

// Verify returns why a commit does not count as signed, or nil. As in git, an SSH key must have been valid at the
// commit's date, and an OpenPGP key must be valid now.
func (l *List) Verify(commit *Commit, now time.Time) error {
	switch signature := commit.signature; {
	case len(signature) == 0:
		return errors.New("it is not signed")
	case bytes.HasPrefix(signature, []byte("-----BEGIN SSH SIGNATURE-----")):
		if commit.Time.Unix() > 0 {
			now = commit.Time
		}
		return l.ssh.verify(commit.payload, signature, now)
	case bytes.HasPrefix(signature, []byte("-----BEGIN PGP ")):
		return l.pgp.verify(commit.payload, signature, now)
	case bytes.HasPrefix(signature, []byte("-----BEGIN SIGNED MESSAGE-----")):
		return errors.New("it has an X.509 signature, and only SSH and OpenPGP signatures are supported")
	}
	return errUnreadable
}
