package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// SSHKey is a key that the real ssh-keygen made.
type SSHKey struct {
	// File has the private key, or a certificate that lies beside it.
	File string
	// Public is the key's type and base64.
	Public string
}

// NewSSHKey makes a key of a type such as ed25519.
func NewSSHKey(t testing.TB, keyType string) SSHKey {
	t.Helper()
	file := filepath.Join(t.TempDir(), "key")
	if output, err := exec.Command("ssh-keygen", "-q", "-t", keyType, "-N", "", "-C", "", "-f", file).CombinedOutput(); err != nil {
		t.Fatalf("ssh-keygen: %v: %s", err, output)
	}
	public, err := os.ReadFile(file + ".pub")
	if err != nil {
		t.Fatal(err)
	}
	return SSHKey{file, strings.TrimSpace(string(public))}
}

// Line returns the key as a line of an allowed-signers file.
func (k SSHKey) Line() string { return "test@example.test " + k.Public + "\n" }

// SignWith has the commits from now on signed with a key, or not signed if it is the zero one.
func (r *Repo) SignWith(key SSHKey) {
	r.t.Helper()
	r.Git("config", "gpg.format", "ssh")
	r.Git("config", "user.signingKey", key.File)
	if key.File == "" {
		r.Git("config", "commit.gpgSign", "false")
	} else {
		r.Git("config", "commit.gpgSign", "true")
	}
}
