package notify

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const secretPath = "/services/T0P5ECRET"

func secretOf(pairs ...string) *corev1.Secret {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	for i := 0; i < len(pairs); i += 2 {
		secret.Data[pairs[i]] = []byte(pairs[i+1])
	}
	return secret
}

func endpointIn(secret *corev1.Secret) (endpoint, error) {
	find := secrets(func(string) (*corev1.Secret, bool) { return secret, secret != nil })
	return find.endpoint(v1alpha1.Notification{Type: v1alpha1.NotifyWebhook, SecretRef: &v1alpha1.SecretRef{Name: "hook"}})
}

func TestOnlyASecretMadeForANotificationIsUsed(t *testing.T) {
	const address = "https://chat.example.test" + secretPath
	repo, state := secretOf("url", address, "token", "T0P"), secretOf("url", address)
	repo.Labels, state.Type = map[string]string{repoaccess.Label: "repository"}, secretstore.SecretType
	for _, c := range []struct {
		secret *corev1.Secret
		want   string
	}{
		{secretOf("url", address+"\n"), ""},
		{secretOf("address", address, "secret", "T0P"), ""},
		{secretOf("url", "http://chat.example.test", "plainHTTP", "true"), ""},
		{nil, "there is no Secret hook"},
		{repo, "another purpose"},
		{state, "another purpose"},
		{secretOf("ca.key", "T0P"), "has no url"},
		{secretOf("url", "chat.example.test"+secretPath), "is not a URL"},
		{secretOf("url", "http://chat.example.test"+secretPath), "has no TLS"},
		{secretOf("url", address, "kye", "T0P"), "to sign with"},
		{secretOf("url", address, "key", ""), "to sign with"},
		{secretOf("url", address, "key", "whsec_T0P!"), "not base64"},
	} {
		_, err := endpointIn(c.secret)
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "T0P")) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// capture sends a notice, and returns what arrives.
func capture(t *testing.T, kind v1alpha1.NotificationType, key string, notice v1alpha1.Notice) (header http.Header, body []byte) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header = r.Header
		body, _ = io.ReadAll(r.Body)
		w.WriteHeader(http.StatusAccepted)
	}))
	defer server.Close()
	to, err := endpointIn(secretOf("url", server.URL, "key", key))
	if err == nil {
		err = to.send(t.Context(), kind, &message{ID: "m1", At: time.Now(), Notice: &notice}, "https://hub.example.test/ui/")
	}
	if err != nil {
		t.Fatal(err)
	}
	return header, body
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "<!channel> <@U1> @here <at>Ann</at> [pay](https://evil.example.test) <https://evil.example.test|pay> www.evil.example.test {{DATE(x)}} *b*\x1b[2J\nnext"
	f := &finding{class: classFailure, cluster: "east", app: "web", message: hostile + " https://bot:hunter2-hunter2@git.example.test"}
	f.blame = func() change { return change{commit: &v1alpha1.Commit{SHA: "abc", Author: hostile, Subject: hostile}} }
	notice := describe(&incident{Class: classFailure}, f, []*finding{f}, v1alpha1.EventFailed)
	if notice.Link != "clusters/east/apps/web" {
		t.Errorf("the link is %s", notice.Link)
	}
	_, body := capture(t, v1alpha1.NotifySlack, "k", notice)
	var slack slackMessage
	_ = json.Unmarshal(body, &slack)
	texts := []string{slack.Text}
	for _, block := range slack.Blocks[:len(slack.Blocks)-1] {
		if texts = append(texts, block.Text.Text); block.Text.Type != "plain_text" || slack.Markdown {
			t.Errorf("Slack would format %+v", block)
		}
	}
	_, body = capture(t, v1alpha1.NotifyTeams, "k", notice)
	var teams teamsMessage
	_ = json.Unmarshal(body, &teams)
	for _, block := range teams.Attachments[0].Content.Body {
		texts = append(texts, block.Inlines[0].Text)
	}
	all := strings.Join(texts, " ")
	for _, live := range []string{"<!", "<@", "@here", "<at>", "](", "://evil", "www.", "{{", "\x1b", "\nnext", "hunter2"} {
		if strings.Contains(all, live) {
			t.Errorf("%q is live in %s", live, all)
		}
	}
	if count := strings.Count(all, "channel"); count != 9 {
		t.Errorf("the text is there %d times, and not thrice in each of three forms: %s", count, all)
	}
}

func TestTheManualsExampleVerifiesAWebhook(t *testing.T) {
	verify := func(key string, header http.Header, body []byte) bool {
		lower := map[string]string{}
		for name := range header {
			lower[strings.ToLower(name)] = header.Get(name)
		}
		python := exec.CommandContext(t.Context(), "python3", "-B", "-c",
			"import json, sys, verify; print(verify.verify(sys.argv[1], json.loads(sys.argv[2]), sys.stdin.buffer.read()))", key, string(encode(lower)))
		python.Dir, python.Stdin = filepath.Join(devtool.Root, "docs", "webhook"), bytes.NewReader(body)
		out, err := python.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out) == "True\n"
	}
	for _, key := range []string{"any text", "whsec_YSBrZXkgZm9yIHRlc3RzLCBhbmQgbm8gbW9yZQ=="} {
		header, body := capture(t, v1alpha1.NotifyWebhook, key, v1alpha1.Notice{Incident: "i1", Event: v1alpha1.EventHalted, Title: "é"})
		var event cloudEvent
		if _ = json.Unmarshal(body, &event); event.ID != "m1" || event.Subject != "i1" || event.Type != "io.hubward.notification.halted" ||
			header.Get("Content-Type") != "application/cloudevents+json" {
			t.Errorf("the event is %s", body)
		}
		if !verify(key, header, body) || verify(key, header, append(body, ' ')) {
			t.Errorf("with the key %q the signature does not tell the body from another", key)
		}
		to, _ := endpointIn(secretOf("url", "https://hook.example.test", "key", key))
		if to.sign(header, "m1", body, time.Now().Add(-time.Hour)); verify(key, header, body) {
			t.Error("a message of an hour ago is taken")
		}
	}
}

func TestAFailureNamesNoAddressAndNoRedirectIsFollowed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != secretPath {
			t.Error("a redirect was followed")
		}
		w.Header().Set("Retry-After", "7")
		http.Redirect(w, r, secretPath+"/moved", http.StatusTemporaryRedirect)
	}))
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	try := func(base string) error {
		address, _ := url.Parse(base + secretPath)
		return endpoint{address: address}.send(t.Context(), v1alpha1.NotifySlack, &message{Notice: new(v1alpha1.Notice)}, "")
	}
	err := try(server.URL)
	if refused, _ := errors.AsType[refusalError](err); refused.retryAfter != 7*time.Second || err.Error() != "the server answered 307 Temporary Redirect" {
		t.Errorf("a redirect gives %#v", err)
	}
	server.Close()
	for base, want := range map[string]string{server.URL: "refuses the connection", untrusted.URL: "not trusted"} {
		if err := try(base); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
