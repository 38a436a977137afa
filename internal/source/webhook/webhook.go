// Package webhook takes notices from git hosts and others that something has changed.
//
// A verified webhook only makes the principal look again. Nothing in its body is believed or even parsed, so
// every event of every host means the same, and one that is replayed does no harm.
package webhook

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/limit"
)

// SecretName is the Secret whose every value is a secret that webhooks may use.
const SecretName = "hubward-webhook"

const readTime = 30 * time.Second

// signatureHeaders hold an HMAC-SHA256 of the body in hexadecimal, some after "sha256=".
var signatureHeaders = []string{
	"X-Hub-Signature-256", // GitHub
	"X-Gitea-Signature",
	"X-Forgejo-Signature",
	"X-Hub-Signature", // Bitbucket Cloud and Server
}

// standardSignatureHeader holds signatures in base64, each after "v1,".
const standardSignatureHeader = "Webhook-Signature"

type refusal struct {
	status int
	reason string
}

// Handler calls refresh, which must not block, for each request that proves knowledge of a secret.
func Handler(secrets *hub.Cache[*corev1.Secret], refresh func(), log logrus.FieldLogger) http.Handler {
	// Anyone who can reach the port can be refused, and must not be able to fill the log.
	warnings := &rate.Sometimes{First: 10, Interval: 10 * time.Second}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "a webhook is a POST", http.StatusMethodNotAllowed)
			return
		}
		// A connection that cannot take a deadline still has the size limit.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTime))
		r.Body = http.MaxBytesReader(w, r.Body, limit.WebhookBytes)
		if refused := verify(r, keys(secrets)); refused != nil {
			warnings.Do(func() { log.WithField("from", r.RemoteAddr).Warn("Refused a webhook: " + refused.reason) })
			if refused.status == http.StatusUnauthorized {
				// Some senders keep their password until they are asked for it.
				w.Header().Set("WWW-Authenticate", `Basic realm="webhook"`)
			}
			http.Error(w, refused.reason, refused.status)
			return
		}
		refresh()
		_, _ = io.WriteString(w, "refreshing\n") // The sender may have gone; the refresh stands.
	})
}

func keys(secrets *hub.Cache[*corev1.Secret]) (keys [][]byte) {
	if secret, found := secrets.Get(SecretName); found {
		for _, value := range secret.Data {
			if value = bytes.TrimSpace(value); len(value) > 0 {
				keys = append(keys, value)
			}
		}
	}
	return keys
}

func verify(r *http.Request, keys [][]byte) *refusal {
	if len(keys) == 0 {
		return &refusal{http.StatusForbidden, "webhooks are off until Secret " + SecretName + " has a value"}
	}
	tokens, signatures := proofs(r)
	if len(tokens)+len(signatures) == 0 {
		return &refusal{http.StatusUnauthorized, "the webhook has no SHA-256 signature, no token and no password"}
	}
	// The body streams through, so that a stranger's request costs no memory.
	macs, sinks := make([]hash.Hash, len(keys)), make([]io.Writer, len(keys))
	for i, key := range keys {
		macs[i] = newMAC(key, r.Header)
		sinks[i] = macs[i]
	}
	if _, err := io.Copy(io.MultiWriter(sinks...), r.Body); errors.As(err, new(*http.MaxBytesError)) {
		return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %d MiB", limit.WebhookBytes>>20)}
	} else if err != nil {
		return &refusal{http.StatusBadRequest, "the body broke off"}
	}
	for i, key := range keys {
		if holds(tokens, key) || holds(signatures, macs[i].Sum(nil)) {
			return nil
		}
	}
	return &refusal{http.StatusUnauthorized, "the webhook's signature, token or password matches no value of Secret " + SecretName}
}

// newMAC returns the hash of the body that the sender will have made with a key. A signing token of GitLab's follows
// Standard Webhooks: it is a key in base64, and the message's ID and time are signed too.
func newMAC(key []byte, header http.Header) hash.Hash {
	encoded, isSigningToken := bytes.CutPrefix(key, []byte("whsec_"))
	decoded, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if !isSigningToken || err != nil || len(decoded) == 0 || header.Get(standardSignatureHeader) == "" {
		return hmac.New(sha256.New, key)
	}
	mac := hmac.New(sha256.New, decoded)
	mac.Write([]byte(header.Get("Webhook-Id") + "." + header.Get("Webhook-Timestamp") + "."))
	return mac
}

func proofs(r *http.Request) (tokens, signatures [][]byte) {
	header := r.Header
	// Azure DevOps signs nothing. A value of the Secret may be the password alone, or bind it to a user.
	if user, password, found := r.BasicAuth(); found {
		tokens = append(tokens, []byte(password), []byte(user+":"+password))
	}
	for offer := range strings.FieldsSeq(header.Get(standardSignatureHeader)) {
		if signature, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(offer, "v1,")); err == nil {
			signatures = append(signatures, signature)
		}
	}
	if token := header.Get("X-Gitlab-Token"); token != "" {
		tokens = append(tokens, []byte(token))
	}
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		tokens = append(tokens, []byte(token))
	}
	for _, name := range signatureHeaders {
		if signature, err := hex.DecodeString(strings.TrimPrefix(header.Get(name), "sha256=")); err == nil && len(signature) > 0 {
			signatures = append(signatures, signature)
		}
	}
	return tokens, signatures
}

func holds(offered [][]byte, wanted []byte) bool {
	return slices.ContainsFunc(offered, func(candidate []byte) bool { return hmac.Equal(candidate, wanted) })
}
