package webhook_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/webhook"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

const body = `{"ref": "refs/heads/main"}`

func TestMain(m *testing.M) { testcluster.Main(m) }

// senders give the header by which each host proves a secret.
var senders = map[string]func(secret string) (header, value string){
	"GitHub":        func(secret string) (string, string) { return "X-Hub-Signature-256", "sha256=" + sign(secret) },
	"Gitea":         func(secret string) (string, string) { return "X-Gitea-Signature", sign(secret) },
	"Bitbucket":     func(secret string) (string, string) { return "X-Hub-Signature", "sha256=" + sign(secret) },
	"GitLab":        func(secret string) (string, string) { return "X-Gitlab-Token", secret },
	"generic":       func(secret string) (string, string) { return "Authorization", "Bearer " + secret },
	"Forgejo":       func(secret string) (string, string) { return "X-Forgejo-Signature", sign(secret) },
	"Azure DevOps":  func(secret string) (string, string) { return "Authorization", basic("anyone:" + secret) },
	"with its user": func(secret string) (string, string) { return "Authorization", basic("azure:bound " + secret) },
	"GitLab, signing": func(secret string) (string, string) {
		mac := hmac.New(sha256.New, []byte("signing "+secret))
		mac.Write([]byte("id.1700000000." + body))
		return "Webhook-Signature", "v1,AAAA v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	},
}

func basic(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

func sign(secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func TestOnlyAWebhookThatProvesASecretRefreshes(t *testing.T) {
	namespace := testcluster.Namespace(t)
	client := testcluster.Client(t).CoreV1().Secrets(namespace)
	secrets := hub.NewCache(client, new(corev1.Secret), namespace, "")
	if err := secrets.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	log, _ := test.NewNullLogger()
	send := func(method, sender, secret, body string, want int) error {
		refreshed := false
		request, response := httptest.NewRequest(method, "/webhook", strings.NewReader(body)), httptest.NewRecorder()
		if sender != "" {
			request.Header.Set(senders[sender](secret))
			// GitLab sends these whether it signs or not.
			request.Header.Set("Webhook-Id", "id")
			request.Header.Set("Webhook-Timestamp", "1700000000")
		}
		webhook.Handler(secrets, func() { refreshed = true }, log).ServeHTTP(response, request)
		if response.Code != want || refreshed != (want == http.StatusOK) {
			return fmt.Errorf("%s with %q: got %d %s, refreshed %t; want %d", sender, secret, response.Code, response.Body, refreshed, want)
		}
		return nil
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Error(err)
		}
	}
	for sender := range senders {
		check(send(http.MethodPost, sender, "", body, http.StatusForbidden))
	}

	secret := &corev1.Secret{StringData: map[string]string{"secret": "current\n", "next": "upcoming", "blank": ""}}
	for _, value := range []string{"current", "upcoming"} {
		secret.StringData["azure-"+value] = "azure:bound " + value
		secret.StringData["gitlab-"+value] = "whsec_" + base64.StdEncoding.EncodeToString([]byte("signing "+value))
	}
	secret.Name = webhook.SecretName
	_, err := client.Create(t.Context(), secret, metav1.CreateOptions{})
	check(err)
	wait.For(t, "the Secret to be used", func() error { return send(http.MethodPost, "GitHub", "current", body, http.StatusOK) })
	for sender := range senders {
		for secret, want := range map[string]int{"current": http.StatusOK, "upcoming": http.StatusOK, "wrong": http.StatusUnauthorized, "": http.StatusUnauthorized} {
			check(send(http.MethodPost, sender, secret, body, want))
		}
	}
	check(send(http.MethodPost, "Azure DevOps", "bound current", body, http.StatusUnauthorized))
	check(send(http.MethodPost, "GitLab, signing", "current", body+" ", http.StatusUnauthorized))
	check(send(http.MethodPost, "", "", body, http.StatusUnauthorized))
	check(send(http.MethodPost, "GitHub", "current", body+" ", http.StatusUnauthorized))
	check(send(http.MethodGet, "generic", "current", "", http.StatusMethodNotAllowed))
	check(send(http.MethodPost, "GitHub", "current", strings.Repeat(" ", limit.WebhookBytes+1), http.StatusRequestEntityTooLarge))
}
