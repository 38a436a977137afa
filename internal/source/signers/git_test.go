package signers_test

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/source/signers"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

// bench runs the real git, ssh-keygen and gpg in one repo.
type bench struct {
	t   *testing.T
	dir string
}

func newBench(t *testing.T) bench { return bench{t, gittest.New(t).Dir} }

func (b bench) command(home string, input []byte, args ...string) *exec.Cmd {
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.Stdin = b.dir, bytes.NewReader(input)
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GNUPGHOME=" + home, "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.test", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.test",
		"GIT_COMMITTER_DATE=2024-06-15T12:00:00Z",
	}
	return command
}

func (b bench) run(home string, input []byte, args ...string) []byte {
	b.t.Helper()
	command, complaints := b.command(home, input, args...), new(strings.Builder)
	command.Stderr = complaints
	output, err := command.Output()
	if err != nil {
		b.t.Fatalf("%q: %v: %s", args, err, complaints)
	}
	return output
}

func (b bench) write(name string, content []byte) string {
	b.t.Helper()
	file := filepath.Join(b.dir, name)
	if err := os.WriteFile(file, content, 0o700); err != nil {
		b.t.Fatal(err)
	}
	return file
}

// commit returns the object of a new commit, which is signed if there is a key.
func (b bench) commit(home, key string, settings ...string) []byte {
	b.t.Helper()
	args := []string{"git"}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	args = append(args, "commit", "--allow-empty", "--message=Change\n\ngpgsig is a header, but not here")
	if key != "" {
		args = append(args, "--gpg-sign="+key)
	}
	b.run(home, nil, args...)
	return b.run(home, nil, "git", "cat-file", "commit", "HEAD")
}

// compare requires git's verdict, and the cause that is expected.
func (b bench) compare(name, home string, allowed, object []byte, cause string) {
	b.t.Helper()
	hash := strings.TrimSpace(string(b.run(home, object, "git", "hash-object", "-t", "commit", "-w", "--stdin")))
	said, gitErr := b.command(home, nil, "git", "-c", "gpg.ssh.allowedSignersFile="+b.write("allowed", allowed), "verify-commit", hash).CombinedOutput()
	list, err := signers.Parse("allowed", allowed)
	if err == nil {
		err = list.Verify(signers.ReadCommit(object), time.Now())
	}
	if (err == nil) != (gitErr == nil) || (err == nil) != (cause == "") || err != nil && !strings.Contains(err.Error(), cause) {
		b.t.Errorf("%s: got %v, want %q; git says %v: %s", name, err, cause, gitErr, said)
	}
}

func replaced(object []byte, old, by string) []byte {
	return bytes.Replace(object, []byte(old), []byte(by), 1)
}

func TestSSHSignaturesAreJudgedAsGitJudgesThem(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	key, other, authority := gittest.NewSSHKey(t, "ed25519"), gittest.NewSSHKey(t, "ecdsa"), gittest.NewSSHKey(t, "rsa")
	sign := func(file string) []byte { return b.commit("", file, "gpg.format=ssh") }
	certified := func(options ...string) []byte {
		b.run("", nil, append(append([]string{"ssh-keygen", "-s", authority.File, "-I", "id"}, options...), key.File+".pub")...)
		return sign(key.File + "-cert.pub")
	}
	signed := sign(key.File)
	byCertificate := certified("-n", "dev,ops@example.test", "-V", "20240101:20250101", "-O", "force-command=true")
	keys := strings.NewReplacer("KEY", key.Public, "OTHER", other.Public, "CA", authority.Public)
	const trustsCA = "*@example.test cert-authority CA"
	for _, test := range []struct {
		allowed string
		object  []byte
		cause   string
	}{
		{"a KEY", signed, ""},
		{"# who\n\n  b OTHER\r\n\ta,b\tKEY a comment\r\n", signed, ""},
		{`"a person" KEY`, signed, ""},
		{"*@example.test KEY", signed, ""},
		{"a OTHER", sign(other.File), ""},
		{"a CA", sign(authority.File), ""},
		{"a OTHER\n# a KEY", signed, "not among the allowed"},
		{"a KEY", sign(""), "not signed"},
		{"a KEY", replaced(signed, "Change", "Chance"), "does not match"},
		{"a KEY", replaced(signed, "\ngpgsig ", "\nextra header\ngpgsig "), "does not match"},
		{"a KEY", replaced(signed, "\ngpgsig ", "\ngpgsig-sha256 one\n two\ngpgsig "), ""},
		{"a KEY", replaced(signed, "\ngpgsig ", "\ngpgsig-sha256 "), "not signed"},
		{"a KEY", replaced(signed, "U1NIU0lH", "AAAAAAAA"), "cannot be read"},
		{"!* KEY", signed, "no principal"},
		{`a namespaces="file,git" KEY`, signed, ""},
		{`a NAMESPACES="g?t*" KEY`, signed, ""},
		{`a namespaces="file" KEY`, signed, "line 1 of the allowed signers does not allow in the namespace"},
		{`a namespaces="*,!git" KEY`, signed, "namespace"},
		{`a namespaces="" KEY`, signed, "namespace"},
		{"a namespaces=\"file\" KEY\na KEY", signed, ""},
		{"a namespaces=\"file\" KEY\nb KEY", signed, "namespace"},
		{`a valid-after="20240101",valid-before="202412312359" KEY`, signed, ""},
		{`a valid-after="20240615120000Z" KEY`, signed, ""},
		{`a valid-before="20240615120000Z" KEY`, signed, ""},
		{`a valid-after="20240615120001Z" KEY`, signed, "commit's date"},
		{`a valid-before="20240615115959Z" KEY`, signed, "commit's date"},
		{"a valid-before=\"20200101\" KEY\nb KEY", signed, ""},
		{"a cert-authority KEY", signed, "not among the allowed"},
		{trustsCA, byCertificate, ""},
		{"ops@example.test CA", byCertificate, "not among the allowed"},
		{"ops@example.test KEY", byCertificate, "not among the allowed"},
		{"*@example.test cert-authority OTHER", byCertificate, "not among the allowed"},
		{"admin cert-authority CA", byCertificate, "no principal"},
		{"*,!dev,!ops@* cert-authority CA", byCertificate, "no principal"},
		{trustsCA, certified("-n", "ops@example.test", "-V", "20200101:20210101"), "expired"},
		{trustsCA, certified("-n", "ops@example.test", "-h"), "host's certificate"},
		{"* cert-authority CA", certified(), "no principal"},
		{"", signed, "allowed:1: the file has no key"},
		{"# nobody\n", signed, "no key"},
		{"\nKEY", signed, "allowed:2: the key needs a principal"},
		{"a ssh-ed25519 AAAA", signed, "allowed:1: there is no valid public key"},
		{"a namespaces=git KEY", signed, "double quotes"},
		{`a namespace="git" KEY`, signed, "is none of"},
		{`a namespaces="git",namespaces="git" KEY`, signed, "twice"},
		{`a valid-after="2024-01-01" KEY`, signed, "YYYYMMDD"},
		{`a valid-after="20240102",valid-before="20240101" KEY`, signed, "later than"},
	} {
		b.compare(test.allowed, "", []byte(keys.Replace(test.allowed)), test.object, test.cause)
	}
}

// home returns a directory for gpg, whose path is short enough for its agent's socket.
func (b bench) home() string {
	home, err := os.MkdirTemp("", "gpg")
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() {
		b.run(home, nil, "gpgconf", "--kill", "gpg-agent")
		_ = os.RemoveAll(home)
	})
	return home
}

func TestOpenPGPSignaturesAreJudgedAsGitJudgesThem(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	home := b.home()
	const past = "--faked-system-time=20240101T000000!"
	gpg := func(input string, args ...string) []byte {
		return b.run(home, []byte(input), append([]string{"gpg", "--batch", "--no-tty", "--pinentry-mode=loopback", "--passphrase=", "--command-fd=0"}, args...)...)
	}
	newKey := func(name, algorithm, usage, expiry string, subkeyExpiry ...string) string {
		status := strings.Fields(string(gpg("", past, "--status-fd=1", "--quick-generate-key", name+"@example.test", algorithm, usage, expiry)))
		fingerprint := status[len(status)-1]
		for _, expiry := range subkeyExpiry {
			gpg("", past, "--quick-add-key", fingerprint, "ed25519", "sign", expiry)
		}
		return fingerprint
	}
	sign := func(key string, flags ...string) []byte {
		program := b.write("gpg-then", []byte("#!/bin/sh\nexec gpg "+cmp.Or(strings.Join(flags, " "), past)+` "$@"`+"\n"))
		return b.commit(home, key, "gpg.program="+program)
	}
	export := func(key string) []byte { return gpg("", "--armor", "--export", key) }
	compare := func(name string, keyring, object []byte, cause string) {
		t.Helper()
		verifier := b.home()
		b.run(verifier, keyring, "gpg", "--batch", "--no-autostart", "--import")
		b.compare(name, verifier, keyring, object, cause)
	}

	plain, sub := newKey("plain", "rsa2048", "sign", "never"), newKey("sub", "ed25519", "cert", "never", "never")
	expired, expiredSub := newKey("expired", "ed25519", "sign", "1y"), newKey("lapsed", "nistp256", "cert", "never", "1y")
	byPlain, bySub, byExpired := sign(plain), sign(sub), sign(expired)
	plainKey, subKey, expiredKey := export(plain), export(sub), export(expired)
	compare("armored", plainKey, byPlain, "")
	compare("binary", gpg("", "--export"), bySub, "")
	compare("the second block", append(export(plain), subKey...), bySub, "")
	compare("unknown", subKey, byPlain, "not among the allowed")
	compare("altered", plainKey, replaced(byPlain, "Change", "Chance"), "does not match")
	compare("expired", expiredKey, byExpired, "has expired")
	compare("an expired subkey", export(expiredSub), sign(expiredSub), "has expired")
	compare("an expired signature", plainKey, sign(plain, past, "--default-sig-expire=1d"), "signature has expired")
	compare("a clock that is ahead", plainKey, sign(plain, "--faked-system-time="+time.Now().UTC().Add(time.Hour).Format("20060102T150405")), "")
	compare("two signatures", gpg("", "--export"), sign(plain, past, "--local-user="+sub), "cannot be read")

	gpg("", "--quick-set-expire", expired, "never")
	compare("extended in a second copy", append(expiredKey, export(expired)...), byExpired, "")
	gpg("key 1\nrevkey\ny\n0\n\ny\nsave\n", "--edit-key", sub)
	compare("a revoked subkey", export(sub), bySub, "is revoked")
	compare("a subkey revoked in a second copy", append(subKey, export(sub)...), bySub, "is revoked")
	gpg("revkey\ny\n0\n\ny\nsave\n", "--edit-key", plain)
	compare("revoked", export(plain), byPlain, "is revoked")
	compare("revoked in a second copy", append(bytes.Clone(plainKey), export(plain)...), byPlain, "is revoked")

	line := gittest.NewSSHKey(t, "ed25519").Line()
	if list, err := signers.Parse("mixed", []byte(line+string(plainKey)+line)); err != nil || list.Verify(signers.ReadCommit(byPlain), time.Now()) != nil {
		t.Errorf("a file with both kinds of key does not do: %v", err)
	}
	database, _ := os.ReadFile(filepath.Join(home, "pubring.kbx"))
	for content, cause := range map[string]string{
		line + string(plainKey[:len(plainKey)/2]):               "bad:2: the OpenPGP block that starts here has no end",
		string(gpg("", "--export", plain)[:100]):                "bad: OpenPGP key 1 cannot be read",
		string(gpg("", "--export-secret-keys", sub)):            "private key",
		string(gpg("", "--armor", "--export-secret-keys", sub)): "bad:1: this is a private key",
		string(database): "gpg --export",
	} {
		if _, err := signers.Parse("bad", []byte(content)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
