package repoaccess_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

// secrets reads lines of KIND NAME KEY=VALUE...
func secrets(text string) (all []*corev1.Secret) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		fields, data := strings.Fields(line), map[string]string{}
		for _, pair := range fields[2:] {
			key, value, _ := strings.Cut(pair, "=")
			data[key] = value
		}
		if fields[0] == "own" {
			all = append(all, gittest.RepositorySecret(fields[1], data))
		} else {
			all = append(all, gittest.ArgoSecret(fields[0], fields[1], data))
		}
	}
	return all
}

func located(t *testing.T, url string) repoaccess.Location {
	t.Helper()
	location, err := repoaccess.ParseGit(url, "/")
	if strings.HasPrefix(url, "oci:") {
		location, err = repoaccess.ParseChart(url)
	}
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func TestArgoCDsSecretsAreMatchedAndInherited(t *testing.T) {
	keyring := repoaccess.NewKeyring(secrets(`
		repo-creds host url=https://git.example.test password=host
		repo-creds team url=https://git.example.test/Org/team- password=team
		repo-creds dir url=https://git.example.test/dir/ password=dir
		repository bare url=https://user@git.example.test/org/team-bare.git
		repository full url=https://git.example.test/ORG/team-full.GIT password=full
		repository name url=https://git.example.test/org/team-name username=ci
		own ca url=https://git.example.test/org/team-ca ca.crt=x
		repo-creds scp url=git@git.example.test:Org/te password=scp
		repo-creds scp-host url=git@git.example.test password=scp-host
		repository scp-bare url=ssh://git@git.example.test/org/team
		repo-creds registry url=registry.example.test/char type=helm enableOCI=true password=registry
		repository oci url=oci://registry.example.test/charts/own type=oci password=oci
		repository oci-bare url=registry.example.test/charts type=helm enableOCI=true
		own native url=https://native.example.test password=native
		repository below url=https://native.example.test/a
		repository alone url=https://alone.example.test/charts password=alone`))
	for url, want := range map[string]string{
		"https://git.example.test/org/team-a":          "team",
		"https://GIT.example.test:443/ORG/TEAM-a.git":  "team",
		"https://git.example.test/org/teams":           "host",
		"https://git.example.test/dir/a":               "dir",
		"https://git.example.test/directory/a":         "host",
		"https://git.example.test/org/team-bare":       "team",
		"https://git.example.test/org/team-full/":      "full",
		"https://git.example.test/org/team-full-2":     "team",
		"https://git.example.test/org/team-full/below": "team",
		"https://git.example.test/org/team-name":       "",
		"https://git.example.test/org/team-ca":         "team",
		"https://git.example.test.example.test/org":    "",
		"https://git.example.test:8443/org/team-a":     "",
		"http://git.example.test/org/team-a":           "",
		"git@git.example.test:org/team.git":            "scp",
		"ssh://git@git.example.test/org/tea":           "scp",
		"git@git.example.test:other/a":                 "scp-host",
		"ssh://git@git.example.test:2222/org/team":     "",
		"oci://registry.example.test/charts/web":       "registry",
		"oci://registry.example.test/charts/own/web":   "oci",
		"https://native.example.test/a.git":            "native",
		"https://alone.example.test/charts/web.tgz":    "alone",
	} {
		if got := keyring.For(located(t, url)); got.Password != want || got.Err() != nil {
			t.Errorf("%s: got the password of %q, %v; want %q", url, got.Password, got.Err(), want)
		}
	}
}

func TestArgoCDsSecretLogsInAsTheUserOfTheURL(t *testing.T) {
	keyring := repoaccess.NewKeyring(secrets(`repo-creds ssh url=other@git.example.test username=name sshPrivateKey=key`))
	if got := keyring.For(located(t, "deploy@git.example.test:org/a")); got.Username != "deploy" || got.SSHKey != "key" {
		t.Errorf("got %+v", got)
	}
}

func TestAProjectsSecretServesNoOther(t *testing.T) {
	keyring := repoaccess.NewKeyring(secrets(`
		repository a url=https://git.example.test/private project=a password=a
		repository b url=https://git.example.test/private project=b password=b
		repository a-shared url=https://git.example.test/shared project=a password=a
		repository shared url=https://git.example.test/shared password=all
		repository public url=https://git.example.test/public project=c`))
	for repo, want := range map[string]string{"private": "a b - - a [a b]", "shared": "a all all all all []", "public": "- - - - - []"} {
		location, got := located(t, "https://git.example.test/"+repo), ""
		for _, asked := range []repoaccess.Location{location.In("a"), location.In("b"), location.In("c"), location, location.AsControl()} {
			got += cmp.Or(keyring.For(asked).Password, "-") + " "
		}
		if got += fmt.Sprint(keyring.Owners(location)); got != want {
			t.Errorf("%s: got %q, want %q", repo, got, want)
		}
	}
	if got := keyring.For(located(t, "https://git.example.test/private").In("c")).Origin(); !strings.Contains(got, "is only for project") {
		t.Errorf("got %q", got)
	}
}

func TestWhatIsAmissInASecretIsNamedAndHarmsNoOther(t *testing.T) {
	all := secrets(`
		repository good url=https://git.example.test/good type=git name=good depth=1 password=MARKER enableLfs=false forceHttpBasicAuth=true
		repository flag url=https://git.example.test/flag insecure=MARKER
		repository depth url=https://git.example.test/depth depth=MARKER
		repository type url=https://git.example.test/type type=MARKER
		repository oci url=https://git.example.test/oci type=helm enableOCI=true
		repo-creds azure url=https://azure.example.test useAzureWorkloadIdentity=true
		repository heir url=https://azure.example.test/a
		repository half url=https://git.example.test/half azureServicePrincipalClientSecret=MARKER
		repository app url=https://git.example.test/app githubAppID=7 githubAppPrivateKey=MARKER
		repository cert url=https://git.example.test/cert tlsClientCertData=MARKER
		repository plain url=http://git.example.test/plain password=MARKER
		repository ssh url=git@git.example.test:a sshPrivateKey=MARKER
		repository lfs url=https://git.example.test/lfs enableLfs=true githubAppId=7 insecure=true
		repository lost url=https://ci:MARKER%zz@git.example.test`)
	findings, count := repoaccess.Examine(all, gittest.ConfigMaps(map[string]map[string]string{
		repoaccess.KnownHostsConfigMap: {"ssh_known_hosts": "# Hosts\nMARKER"}, repoaccess.AuthoritiesConfigMap: {"other.example.test": "MARKER"},
	}))
	wanted := map[string]bool{
		"insecure in Secret flag": true, "depth in Secret depth": true, "type in Secret type": true, "enableOCI in Secret oci": true,
		"useAzureWorkloadIdentity in Secret azure": true, "in Secret half needs": true, "githubAppPrivateKey is not": true, "tlsClientCertKey in Secret cert": true,
		"over plain HTTP": true, "SSH needs": true, "the url of Secret lost": true, "other.example.test in ConfigMap": true,
		"enableLfs in Secret lfs": false, "mean nothing: githubAppId": false, "Secret lfs is insecure": false, "line 2 of ssh_known_hosts": false,
	}
	for text, fatal := range wanted {
		if !slices.ContainsFunc(findings, func(f repoaccess.Finding) bool { return f.Fatal == fatal && strings.Contains(f.Message, text) }) {
			t.Errorf("no finding has %q", text)
		}
	}
	if count != len(all) || len(findings) != len(wanted) || strings.Contains(fmt.Sprint(findings), "MARKER") {
		t.Errorf("%d Secrets gave %v", count, findings)
	}
	keyring := repoaccess.NewKeyring(all)
	for url, refused := range map[string]bool{"https://git.example.test/good": false, "https://git.example.test/flag": true, "https://azure.example.test/a": true} {
		if err := keyring.For(located(t, url)).Err(); (err != nil) != refused {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
