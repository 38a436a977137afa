// Package sopstest makes keys and encrypted files with the real age and sops.
package sopstest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/testkit/devtool"
)

// Key is a key pair.
type Key struct {
	// File is what age-keygen printed.
	File      string
	Recipient string
	Keys      sops.Keys
}

// NewKey runs age-keygen.
func NewKey(t testing.TB, flags ...string) Key {
	t.Helper()
	file, err := exec.CommandContext(t.Context(), devtool.AgeKeygen.Require(t), flags...).Output()
	if err != nil {
		t.Fatalf("age-keygen: %v", err)
	}
	keys, err := sops.ParseKeys(file)
	if err != nil || len(keys) != 1 || !bytes.Contains(file, []byte(keys[0].Recipient+"\n")) {
		t.Fatalf("age-keygen's file gives %v, %v", keys, err)
	}
	return Key{string(file), keys[0].Recipient, keys}
}

// Encrypt returns a file as sops encrypts it for the key. Its name tells the format.
func (k Key) Encrypt(t testing.TB, name, plain string, flags ...string) string {
	t.Helper()
	encrypted, err := k.Run(t, name, plain, append([]string{"encrypt", "--age", k.Recipient}, flags...)...)
	if err != nil {
		t.Fatal(err)
	}
	return encrypted
}

// Run runs sops with the key on a file, and returns what it printed.
func (k Key) Run(t testing.TB, name, content string, args ...string) (string, error) {
	t.Helper()
	dir, name := t.TempDir(), filepath.Base(name)
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	var complaint bytes.Buffer
	command := exec.CommandContext(t.Context(), devtool.SOPS.Require(t), append(args, name)...)
	command.Dir, command.Env, command.Stderr = dir, []string{"HOME=" + dir, "SOPS_AGE_KEY=" + k.File}, &complaint
	printed, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("sops %v: %w: %s", args, err, &complaint)
	}
	return string(printed), nil
}

// Set returns an encrypted file after `sops set`, which takes a path such as ["a"]["b"] and a value in JSON.
func (k Key) Set(t testing.TB, name, encrypted, path, value string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), filepath.Base(name))
	if err := os.WriteFile(file, []byte(encrypted), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), devtool.SOPS.Require(t), "set", file, path, value)
	command.Env = []string{"HOME=" + filepath.Dir(file), "SOPS_AGE_KEY=" + k.File}
	if printed, err := command.CombinedOutput(); err != nil {
		t.Fatalf("sops set: %v: %s", err, printed)
	}
	changed, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(changed)
}
