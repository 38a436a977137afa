package inputs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/source/signers"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// allow writes a file of allowed signers, and returns it with a way to replace it.
func allow(t *testing.T, content string) (*signers.File, func(string)) {
	path := filepath.Join(t.TempDir(), "allowed")
	write := func(content string) {
		must(t, os.WriteFile(path+".new", []byte(content), 0o600))
		must(t, os.Rename(path+".new", path))
	}
	write(content)
	file, err := signers.Open(path)
	must(t, err)
	return file, write
}

func (l *leader) refusal(context.Context, *Round) string {
	if refusal, _ := l.Refusal(); refusal != nil {
		return refusal.String()
	}
	return "followed"
}

func TestOnlySignedHeadsAreFollowedAndNeverBackwards(t *testing.T) {
	t.Parallel()
	key, stranger := gittest.NewSSHKey(t, "ed25519"), gittest.NewSSHKey(t, "ed25519")
	file, rewrite := allow(t, key.Line())
	repo, other := committed(t, "unsigned"), committed(t, "a")
	server, otherServer := repo.ServeHTTPS("token"), other.ServeHTTPS("token")
	l := lead(t, LiveConfig{RepoURL: server.URL, Signers: file})
	l.register("control", server.Secret)
	l.register("other", otherServer.Secret)
	push := func(by gittest.SSHKey, content string) string {
		repo.SignWith(by)
		defer l.Refresh()
		return repo.Commit(files{"file": content})
	}
	l.ask(fileOf("", ""), fileOf(server.URL, "main"), fileOf(otherServer.URL, ""), l.refusal)
	l.reaches("unread: error: commit " + repo.Head() + " of the control repo is refused...it is not signed")

	first := push(key, "1")
	l.reaches("1 | 1 | a | followed")
	second := push(key, "2")
	l.reaches("2 | 2 | a | followed")
	other.Commit(files{"file": "b"})
	l.reaches(fmt.Sprintf("2 | 2 | b | commit %s ...SHA256:...not among the allowed signers", push(stranger, "3")))

	pins := l.pins
	l.stop()
	l.Resume(pins)
	repo.Git("reset", "--hard", first)
	l.start()
	l.reaches("2 | 2 | b | commit " + first + " ...older than commit " + second[:12] + "...")

	repo.Git("reset", "--hard", second)
	rewrite("\nnonsense\n")
	l.Refresh()
	l.reaches("2 | 2 | b | no new commit ...allowed:2: there is no valid public key...")
	l.reaches("2 | 2 | b | commit " + push(key, "4") + " ...allowed:2: ...")
	rewrite(key.Line())
	l.reaches("4 | 4 | b | followed")

	pins = l.pins
	rewrite(stranger.Line())
	l.reaches("unread: ...not among the allowed signers; ...rollouts wait for a new commit")
	_, err := l.Replay(t.Context(), pins)
	requireMatch(t, fmt.Sprint(err), "...is refused: ...not among the allowed signers")
	push(stranger, "5")
	l.reaches("5 | 5 | b | followed")

	// A restored hub has no commit to go on from.
	push(gittest.SSHKey{}, "6")
	l.reaches("5 | 5 | b | ...not signed")
	l.Resume(nil)
	requireMatch(t, l.evaluate(), "unread: ...not signed")
}

func TestARefusalSaysThatTheLastAcceptedCommitIsGone(t *testing.T) {
	t.Parallel()
	key := gittest.NewSSHKey(t, "ed25519")
	file, _ := allow(t, key.Line())
	repo := committed(t, "unsigned")
	repo.SignWith(key)
	repo.Commit(files{"file": "signed"})
	server := repo.ServeHTTPS("token")
	l := lead(t, LiveConfig{RepoURL: server.URL, Signers: file})
	l.register("control", server.Secret)
	l.ask(fileOf("", ""))
	l.reaches("signed")

	l.stop()
	gone := *l.accepted.Load()
	gone.Commit, gone.Date = strings.Repeat("a", len(gone.Commit)), gone.Date+1
	wait.For(t, "that date to have come", func() error {
		if time.Now().Unix() < gone.Date {
			return errors.New("it is in the future")
		}
		return nil
	})
	encoded, err := json.Marshal(pins{Signed: &gone})
	must(t, err)
	l.Resume(encoded)
	l.start()
	l.reaches("unread: ...older than commit aaaaaaaaaaaa...can no longer be fetched...")
}

func TestNoOtherNameOfTheControlRepoGivesAnUnsignedCommit(t *testing.T) {
	t.Parallel()
	key := gittest.NewSSHKey(t, "ed25519")
	file, _ := allow(t, key.Line())
	repo := committed(t, "unsigned")
	unsigned := repo.Head()
	repo.Git("branch", "side")
	repo.Git("tag", "--annotate", "--message=One", "v1.0.0")
	repo.SignWith(key)
	repo.Commit(files{"file": "signed"})
	repo.Git("branch", "good")
	web, shell := repo.ServeHTTPS("token"), repo.ServeSSH()
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(repo.Dir, link))

	for control, alias := range map[string]string{web.URL: shell.URL, repo.Dir: link} {
		questions := []evaluation{fileOf("", "side"), fileOf(control, "v1.*"), fileOf(control, unsigned), fileOf("", unsigned[:9]), fileOf(alias, "side")}
		refused := "error: commit " + unsigned + " of the control repo is refused: it is not signed | "
		start := func(file *signers.File) *leader {
			l := lead(t, LiveConfig{RepoURL: control, Signers: file})
			l.register("web", web.Secret)
			l.register("shell", shell.Secret)
			l.ask(append(questions, fileOf(alias, "good"))...)
			return l
		}
		strict, lax := start(file), start(nil)
		strict.reaches(strings.Repeat(refused, len(questions)) + "signed")
		lax.reaches(strings.Repeat("unsigned | ", len(questions)) + "signed")

		wait.For(t, "a replay of what was pinned without signers", func() error {
			round, err := strict.Replay(t.Context(), lax.pins)
			must(t, err)
			defer round.Close()
			if got := all(questions...)(t.Context(), round); strings.Count(got, "it is not signed") != len(questions) || round.Unavailable() == nil {
				return fmt.Errorf("it gives %s", got)
			}
			return nil
		})
	}

	_, err := Offline(t.Context(), OfflineConfig{RepoDir: repo.Dir, Revision: "side", Signers: file})
	requireMatch(t, fmt.Sprint(err), "commit "+unsigned+" ...not signed")
	round, err := Offline(t.Context(), OfflineConfig{RepoDir: repo.Dir, Signers: file})
	must(t, err)
	defer round.Close()
	requireMatch(t, all(fileOf("", "good"), fileOf(link, "side"), fileOf("", "side"))(t.Context(), round), "signed | error: ...not signed | error: ...not signed")
}
