package access_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestTheAdviceOnAnExpiredTokenAsksForOneLikeIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const user = "o'brien $HOME `echo x`"
	expired := func(g *grant.Grant) {
		g.Expires, g.Groups, g.Clusters = time.Now().Add(-time.Minute), []string{"sre", "on call; *"}, []string{"east", "west"}
	}
	token, id := f.Issue(auth.PersonToken, user, expired)
	advised := func(phrase string) (command string) {
		wait.For(t, "advice with "+phrase, func() error {
			_, err := f.Authenticate(f.request(token))
			if err == nil {
				t.Fatal("the expired token works")
			}
			if _, command, _ = strings.Cut(err.Error(), "makes a new one: hubward "); strings.Contains(err.Error(), phrase) {
				return nil
			}
			return err
		})
		return command
	}
	words, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '%s|' "+advised("east,west")).Output()
	must(t, err)
	if want := "kubeconfig|--context|HUB|--merge|FILE|--user|" + user + "|--group|sre|--group|on call; *|--cluster|east,west|"; string(words) != want {
		t.Errorf("a shell reads %s, want %s", words, want)
	}

	must(t, f.Grants.Delete(t.Context(), id))
	if command := advised("any other clusters"); !strings.Contains(command, "--cluster") {
		t.Errorf("with no record, %s reaches every cluster", command)
	}

	foreign, _ := authtest.NewHub(t).Issue(auth.PersonToken, user, expired)
	if _, err := f.Authenticate(f.request(foreign)); err == nil || strings.Contains(err.Error(), "brien") {
		t.Errorf("another hub's token gets %v", err)
	}
}
