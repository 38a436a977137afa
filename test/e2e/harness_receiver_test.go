package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/gitea"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/wait"
)

const (
	// receiverPath stands for the secret part of a chat's address.
	receiverPath = "/services/the-secret-part"
	// neverAnswers, as a receiver's status, has it keep every request waiting.
	neverAnswers = -1
)

// receiver takes the messages of a slack, teams or webhook notification.
type receiver struct {
	t    testing.TB
	name string

	mu     sync.Mutex
	status int
	taken  []string
}

// newReceiver also makes the Secret of that name, for a notification's secretRef.
func (f *fleet) newReceiver(name string) *receiver {
	f.t.Helper()
	r := &receiver{t: f.t, name: name, status: http.StatusOK}
	ended := f.t.Context()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if status := r.take(body); status != neverAnswers {
			w.WriteHeader(status)
			return
		}
		select {
		case <-request.Context().Done():
		case <-ended.Done():
		}
	}))
	f.t.Cleanup(server.Close)
	f.createHubSecret(name, nil, map[string]string{"url": server.URL + receiverPath, "key": "a-key-for-tests"})
	return r
}

func (f *fleet) createHubSecret(name string, labels, data map[string]string) {
	f.t.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, StringData: data}
	_, err := f.HubClient.Kube.CoreV1().Secrets(f.HubClient.Namespace).Create(f.ctx(), secret, metav1.CreateOptions{})
	must(f.t, err)
}

// take keeps a body with its JSON escapes undone, so that it can be searched for what a chat would read.
func (r *receiver) take(body []byte) (status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var decoded any
	if r.status == http.StatusOK && json.Unmarshal(body, &decoded) == nil {
		r.taken = append(r.taken, fmt.Sprint(decoded))
	}
	return r.status
}

// answer sets the status of later answers. Only with 200 does a message count as taken.
func (r *receiver) answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// messages returns all that it has taken, in order.
func (r *receiver) messages() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.taken)
}

// waitMessage waits for the nth message, counting from 1, and requires it to have some phrases.
func (r *receiver) waitMessage(n int, phrases ...string) string {
	r.t.Helper()
	wait.For(r.t, fmt.Sprintf("message %d to %s", n, r.name), func() error {
		if all := r.messages(); len(all) < n {
			return fmt.Errorf("it has %q", all)
		}
		return nil
	})
	all := r.messages()
	if err := contains(all[n-1], phrases...); err != nil {
		r.t.Fatalf("message %d to %s: %v; it has:\n%s", n, r.name, err, strings.Join(all, "\n"))
	}
	return all[n-1]
}

// waitAny waits for a message that has some phrases.
func (r *receiver) waitAny(phrases ...string) {
	r.t.Helper()
	wait.For(r.t, fmt.Sprintf("a message to %s with %q", r.name, phrases), func() error {
		if all := r.messages(); !slices.ContainsFunc(all, func(message string) bool { return contains(message, phrases...) == nil }) {
			return fmt.Errorf("it has %q", all)
		}
		return nil
	})
}

// requireCount requires that it has taken so many messages and no more.
func (r *receiver) requireCount(count int) {
	r.t.Helper()
	if all := r.messages(); len(all) != count {
		r.t.Fatalf("%s has %d messages, not %d:\n%s", r.name, len(all), count, strings.Join(all, "\n"))
	}
}

// forgeRepo is a private repo on a real Gitea.
type forgeRepo struct {
	t      testing.TB
	server *gitea.Server
	name   string
}

func newForgeRepo(t testing.TB, server *gitea.Server, name string) *forgeRepo {
	t.Helper()
	server.Do(http.MethodPost, "/user/repos", gitea.Fields{"name": name, "private": true})
	return &forgeRepo{t: t, server: server, name: gitea.Admin + "/" + name}
}

func (r *forgeRepo) url() string { return r.server.URL + "/" + r.name + ".git" }

// push gives it a local repo's commits, and returns the last.
func (r *forgeRepo) push(from *gittest.Repo) string {
	r.t.Helper()
	from.Git("-c", "http.sslCAInfo="+r.server.CAFile, "push", "-q", strings.Replace(r.url(), "://", "://"+gitea.Admin+":"+gitea.Password+"@", 1), "HEAD:refs/heads/main")
	return from.Head()
}

// trustForge makes the repository Secret for all the repos of a Gitea.
func (f *fleet) trustForge(server *gitea.Server) {
	f.t.Helper()
	f.createHubSecret("forge", map[string]string{"hubward.io/secret-type": "repository"}, forgeLogin(f.t, server, server.URL))
}

func forgeLogin(t testing.TB, server *gitea.Server, url string) map[string]string {
	t.Helper()
	authority, err := os.ReadFile(server.CAFile)
	must(t, err)
	return map[string]string{"url": url, "username": gitea.Admin, "password": gitea.Password, "ca.crt": string(authority)}
}

// waitMark waits until a commit's status of some context, such as hubward/checks, has a state and some phrases.
func (r *forgeRepo) waitMark(commit, context, state string, phrases ...string) {
	r.t.Helper()
	wait.For(r.t, fmt.Sprintf("%s of commit %.7s to be %s", context, commit, state), func() error {
		all := gitea.Call[struct {
			Statuses []struct{ Context, Status, Description string }
		}](r.server, gitea.Admin, http.MethodGet, "/repos/"+r.name+"/commits/"+commit+"/status", nil).Statuses
		for _, status := range all {
			if status.Context == context && status.Status == state {
				return contains(status.Description, phrases...)
			}
		}
		return fmt.Errorf("it has %+v", all)
	})
}
