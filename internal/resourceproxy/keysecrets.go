package resourceproxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// writesKeys reports whether a request creates, applies or deletes one of the agent's key Secrets, which people may do
// though nobody may read one. Other patches can copy a stored value to where an error would quote it.
func writesKeys(r *http.Request, request apiRequest, agentNamespace string) bool {
	if !request.isAboutSecrets() || request.Namespace != agentNamespace || request.Subresource != "" || request.upgrade {
		return false
	}
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch named := v1alpha1.IsKeySecretName(request.Name); request.Verb {
	case "create":
		return request.Name == "" && sendsKeySecret(r)
	case "patch":
		return named && mediaType == string(types.ApplyYAMLPatchType) && sendsKeySecret(r)
	case "delete":
		return named
	}
	return false
}

// sendsKeySecret reports whether a body is a plain Secret with such a name. It replaces the body with what it has judged,
// so that the API server cannot read another name into it.
func sendsKeySecret(r *http.Request) bool {
	body, err := io.ReadAll(io.LimitReader(r.Body, limit.KeySecretBodyBytes+1))
	if err != nil || len(body) > limit.KeySecretBodyBytes {
		return false
	}
	kind := corev1.SchemeGroupVersion.WithKind("Secret")
	decoded, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, &kind, nil)
	secret, isSecret := decoded.(*corev1.Secret)
	if err != nil || !isSecret || !v1alpha1.IsKeySecretName(secret.Name) || secret.Type != "" && secret.Type != corev1.SecretTypeOpaque {
		return false
	}
	for label := range secret.Labels {
		// The agent finds its state by such labels.
		if strings.HasPrefix(label, v1alpha1.Group+"/") {
			return false
		}
	}
	secret.SetGroupVersionKind(kind)
	if body, err = json.Marshal(secret); err != nil {
		return false
	}
	if r.Method == http.MethodPost {
		r.Header.Set("Content-Type", "application/json")
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	return true
}

// askPlainly has the API server answer in the one form that withoutKeys reads.
func askPlainly(header http.Header) {
	header.Set("Accept", "application/json")
	header.Del("Accept-Encoding")
}

// withoutKeys leaves of the answer to a write only what names the Secret, or the kind of the refusal.
func withoutKeys(response *http.Response, request apiRequest) error {
	var answer struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta   `json:"metadata"`
		Reason   metav1.StatusReason `json:"reason"`
		Message  string              `json:"message"`
	}
	err := json.NewDecoder(io.LimitReader(response.Body, 2*limit.KeySecretBodyBytes)).Decode(&answer)
	_ = response.Body.Close()
	response.Header.Del("Warning")
	if code := response.StatusCode; code >= http.StatusBadRequest {
		// Nothing that is stored goes into the refusal of a create.
		if request.Verb != "create" && code != http.StatusNotFound {
			answer.Message = fmt.Sprintf("the cluster refuses to %s Secret %q (%s); its words may quote a key, and are left out", request.Verb, request.Name, http.StatusText(code))
		}
		refusal := apistatus.Of(apistatus.Errorf(code, "%s", answer.Message))
		refusal.Reason = cmp.Or(answer.Reason, refusal.Reason)
		return replaceBody(response, refusal)
	} else if err != nil {
		return apistatus.Errorf(http.StatusBadGateway, "the cluster's answer (%d) is not an object", code)
	}
	if answer.Kind != "Secret" {
		return replaceBody(response, metav1.Status{TypeMeta: answer.TypeMeta, Status: metav1.StatusSuccess})
	}
	stored := answer.Metadata
	return replaceBody(response, corev1.Secret{TypeMeta: answer.TypeMeta, ObjectMeta: metav1.ObjectMeta{
		Name: stored.Name, Namespace: stored.Namespace, UID: stored.UID, ResourceVersion: stored.ResourceVersion, CreationTimestamp: stored.CreationTimestamp,
	}})
}

func replaceBody[T any](response *http.Response, object T) error {
	body, err := json.Marshal(object)
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Type", "application/json")
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return err
}
