package inputs

import (
	"context"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/charttest"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

func tagOf(url, revision string) evaluation {
	return func(ctx context.Context, round *Round) string { return describe(round.Tag(ctx, url, revision)) }
}

func inProject(project string, part evaluation) evaluation {
	return func(ctx context.Context, round *Round) string { return part(source.WithProject(ctx, project), round) }
}

func (l *leader) replays(pins []byte, want string) {
	l.t.Helper()
	round, err := l.Replay(l.t.Context(), pins)
	must(l.t, err)
	requireMatch(l.t, l.evaluation(l.t.Context(), round), want)
}

func TestANewTagIsSeenAndTheOldOneStaysPinned(t *testing.T) {
	t.Parallel()
	for name, interval := range map[string]time.Duration{"webhook": time.Hour, "poll": 50 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			other := committed(t, "a")
			server := other.ServeHTTPS("token")
			l := lead(t, LiveConfig{RepoURL: committed(t, "1").Dir, PollInterval: interval})
			l.register("other", server.Secret)
			l.ask(fileOf(server.URL, "v1.*"), tagOf(server.URL, "v1.*"))
			l.reaches("absent | absent")
			release := func(tag, want string) {
				if other.Git("tag", "-am", "A release", tag); name == "webhook" {
					l.Refresh()
				}
				l.reaches(want)
			}
			release("v1.2.0", "a | v1.2.0")
			pinned := l.pins
			release("v1.3.0", "a | v1.3.0")
			other.Commit(files{"file": "b"})
			release("v1.10.0", "b | v1.10.0")
			l.replays(pinned, "a | v1.2.0")
		})
	}
}

func TestArgoCDsConfigMapsAreWatched(t *testing.T) {
	t.Parallel()
	other, registry := committed(t, "a"), charttest.NewRegistry(t)
	shell := other.ServeSSH()
	registry.Publish("web", "1.0.0", "x")
	l := lead(t, LiveConfig{RepoURL: committed(t, "1").Dir})
	l.putSecret(gittest.ArgoSecret("repo-creds", "ssh", files{"url": shell.Secret["url"], "sshPrivateKey": shell.Secret["sshPrivateKey"]}))
	l.putSecret(gittest.ArgoSecret("repository", "oci", files{"url": registry.URL, "type": "oci", "username": "ci", "password": charttest.Password}))
	l.ask(fileOf(shell.URL, ""), versionOf(registry.URL, "1.0.0"))
	l.reaches("error: ...argocd-ssh-known-hosts-cm... | error: ...certificate...")
	l.putConfigMap(repoaccess.KnownHostsConfigMap, files{"ssh_known_hosts": shell.Secret["knownHosts"]})
	l.putConfigMap(repoaccess.AuthoritiesConfigMap, files{"127.0.0.1": registry.Secret["ca.crt"]})
	l.reaches("a | 1.0.0")
}

func TestAProjectsSecretFetchesNothingForAnother(t *testing.T) {
	t.Parallel()
	other, charts := committed(t, "a"), charttest.NewRepository(t)
	server := other.ServeHTTPS("token")
	charts.Publish("web", "1.0.0", "x")
	l := lead(t, LiveConfig{RepoURL: committed(t, "1").Dir})
	l.putConfigMap(repoaccess.AuthoritiesConfigMap, files{"127.0.0.1": server.Secret["ca.crt"]})
	l.putSecret(gittest.ArgoSecret("repository", "git", files{"url": server.URL, "project": "pay", "password": "token"}))
	l.putSecret(gittest.ArgoSecret("repository", "helm", files{"url": charts.URL, "project": "pay", "insecure": "true", "username": "ci", "password": charttest.Password}))
	each := all(fileOf(server.URL, ""), fileOf(server.URL, other.Head()), versionOf(charts.URL, "1.0.0"))
	l.ask(inProject("pay", each), inProject("shop", each))
	const refused = " | error: ...401...is only for project pay)"
	l.reaches("a | a | 1.0.0" + refused + refused + refused)
	l.replays(l.pins, l.result)
}

func TestTheControlRepoIsReadWithAProjectsSecret(t *testing.T) {
	t.Parallel()
	server := committed(t, "1").ServeHTTPS("token")
	l := lead(t, LiveConfig{RepoURL: server.URL})
	l.putConfigMap(repoaccess.AuthoritiesConfigMap, files{"127.0.0.1": server.Secret["ca.crt"]})
	l.putSecret(gittest.ArgoSecret("repository", "git", files{"url": server.URL, "project": "pay", "password": "token"}))
	l.ask(fileOf("", ""), inProject("pay", fileOf(server.URL, "main")), inProject("shop", fileOf(server.URL, "main")))
	l.reaches("1 | 1 | error: ...is only for project pay)")
}
