package sops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/testkit/sopstest"
)

func TestKeyGroupsOpenAtTheirThreshold(t *testing.T) {
	t.Parallel()
	a, b, c, spare := sopstest.NewKey(t), sopstest.NewKey(t), sopstest.NewKey(t, "-pq"), sopstest.NewKey(t)
	config := filepath.Join(t.TempDir(), "config.yaml")
	rule := fmt.Sprintf("creation_rules:\n- shamir_threshold: 2\n  key_groups: [{age: [%s, %s]}, {age: [%s]}, {age: [%s]}]\n", a.Recipient, spare.Recipient, b.Recipient, c.Recipient)
	if err := os.WriteFile(config, []byte(rule), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, plain := range map[string]string{"a.yaml": "a: b\n", "a.env": "a=b\n", "a.ini": "[s]\na = b\n"} {
		encrypted, err := a.Run(t, name, plain, "--config", config, "encrypt")
		if err != nil {
			t.Fatal(err)
		}
		for _, keys := range []sops.Keys{slices.Concat(a.Keys, b.Keys), slices.Concat(c.Keys, spare.Keys), slices.Concat(a.Keys, b.Keys, c.Keys)} {
			if got, err := decrypt(name, encrypted, keys); err != nil || got != plain {
				t.Errorf("%s with %.20s gives %q, %v", name, keys, got, err)
			}
		}
		if _, err := decrypt(name, encrypted, slices.Concat(a.Keys, spare.Keys)); err == nil || !strings.Contains(err.Error(), "3 key groups of which it takes 2") {
			t.Errorf("%s with one group's keys gives %v", name, err)
		}
	}
}

func TestAFileThatDoesNotOpenSaysWhoseItIs(t *testing.T) {
	t.Parallel()
	own, other := sopstest.NewKey(t), sopstest.NewKey(t)
	encrypted := own.Encrypt(t, "a.yaml", "a: b\n")
	for _, c := range []struct {
		text string
		keys sops.Keys
		want string
	}{
		{encrypted, nil, "there is no age key: it is encrypted for " + own.Recipient},
		{encrypted, other.Keys, "(" + other.Recipient + "): it is encrypted for " + own.Recipient},
		{strings.ReplaceAll(encrypted, own.Recipient, other.Recipient), other.Keys, "not for the recipient beside it"},
		{strings.ReplaceAll(encrypted, " age:", " gcp_kms:"), own.Keys, "gcp_kms keys, which Hubward does not support"},
		{strings.ReplaceAll(encrypted, own.Recipient, "ssh-ed25519 AAAA"), own.Keys, "SSH keys"},
		{strings.ReplaceAll(encrypted, own.Recipient, "age1yubikey1qqq"), own.Keys, "age plugin keys"},
		{"x: &x [1]\ny: *x\n" + encrypted, own.Keys, "alias"},
		{"x: " + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "\n" + encrypted, own.Keys, "limit of 100 levels"},
	} {
		if _, err := decrypt("a.yaml", c.text, c.keys); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestKeysAreNeverPrinted(t *testing.T) {
	t.Parallel()
	key := sopstest.NewKey(t)
	_, rest, _ := strings.Cut(key.File, "AGE-SECRET")
	secret := "AGE-SECRET" + rest
	keys, err := sops.ParseKeys([]byte(strings.ReplaceAll(key.File, "\n", "\r\n") + secret[:50]))
	if printed := fmt.Sprintf("%v %+v %#v %v", keys, keys, keys, err); len(keys) != 1 || !strings.Contains(printed, "line 4 has an age key that is damaged") || strings.Contains(printed, secret[16:40]) {
		t.Error(printed)
	}
}
