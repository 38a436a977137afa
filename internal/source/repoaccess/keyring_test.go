package repoaccess_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

func TestTheLongestPrefixOnAPathBoundaryWins(t *testing.T) {
	var secrets []*corev1.Secret
	for name, url := range map[string]string{
		"host": "https://git.example.test", "org": "https://git.example.test/org/", "repo": "https://GIT.example.test:443/org/fleet.git\n",
		"ssh": "git@git.example.test:org", "ssh-host": "git@other.example.test:", "registry": "registry.example.test:5000/charts",
		"disk": "/srv/repos", "blank": "", "unlabelled": "https://git.example.test/org/other",
	} {
		secret := gittest.RepositorySecret(name, map[string]string{"url": url})
		if name == "unlabelled" {
			secret.Labels = nil
		}
		secrets = append(secrets, secret)
	}
	keyring := repoaccess.NewKeyring(secrets)
	if !slices.Equal(keyring.Unusable, []string{"blank"}) {
		t.Errorf("the unusable Secrets are %v", keyring.Unusable)
	}
	for url, want := range map[string]string{
		"https://git.example.test/org/fleet":          "repo",
		"https://git.example.test/org/fleet-2.git":    "org",
		"https://git.example.test/org/other":          "org",
		"https://git.example.test/organic/fleet":      "host",
		"https://git.example.test.evil.test/org":      "",
		"https://git.example.test@evil.test/org":      "",
		"https://git.example.test:8443/org/fleet":     "",
		"http://git.example.test/org/fleet":           "",
		"ssh://git@git.example.test:22/org/fleet.git": "ssh",
		"git@git.example.test:org/fleet.git":          "ssh",
		"git@other.example.test:any/thing":            "ssh-host",
		"file:///srv/repos/fleet":                     "disk",
		"/srv/repos/../secrets":                       "",
		"oci://registry.example.test:5000/charts/web": "registry",
	} {
		location, err := repoaccess.ParseGit(url, "/")
		if strings.HasPrefix(url, "oci:") {
			location, err = repoaccess.ParseChart(url)
		}
		if got := keyring.For(location).Secret; err != nil || got != want {
			t.Errorf("%s: got Secret %q, %v; want %q", url, got, err, want)
		}
	}
}

func TestASecretsURLMayCarryItsUserAndPassword(t *testing.T) {
	location, err := repoaccess.ParseGit("https://git.example.test/org/fleet.git", "/")
	got := gittest.Keyring(map[string]string{"url": "https://ci:token@git.example.test/org"})().For(location)
	if err != nil || got.Username != "ci" || got.Password != "token" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{
		"https://ci:MARKER@git.example.test/org/../other", "https://ci:MARKER@git.example.test/org/%2e%2e/other",
		"https://ci:MARKER%zz@git.example.test/org", "https://ci:MARKER/x@git.example.test/org", "https://ci:1/MARKER@git.example.test/org",
		"ftp://MARKER@git.example.test/org", "https://git.example.test/org?token=MARKER", "https://ci:MARKER@/org", "git@host.test:-option",
		"https://git.example.test/org?account=ci@example.test&signature=MARKER", "https://ci:MARKER?x@git.example.test/org",
	} {
		if _, err := repoaccess.ParseGit(url, "/"); err == nil || strings.Contains(err.Error(), "MARKER") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func FuzzALocationNeverShowsItsPassword(f *testing.F) {
	f.Add("https://ci:", "@git.example.test/fleet.git")
	f.Add("ssh://ci:", "@[::1]:2222/~/fleet")
	f.Fuzz(func(t *testing.T, before, after string) {
		if !strings.HasSuffix(before, "://ci:") || strings.ContainsAny(before[:len(before)-6], ":/") || !strings.HasPrefix(after, "@") {
			return
		}
		const password = "fuzz-PASSWORD"
		location, err := repoaccess.ParseGit(before+password+after, "/")
		if !strings.Contains(before+after, password) && (err != nil && strings.Contains(err.Error(), password) || strings.Contains(location.String(), password)) {
			t.Errorf("got %s, %v", location, err)
		}
	})
}
