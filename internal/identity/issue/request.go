// Package issue gives people their tokens, with no access to the hub's keys. A person asks with a
// CertificateSigningRequest, because that is the one object on which an API server records who made it, however they
// signed in. A principal reviews what they may do, and leaves its answer in the status, encrypted to the request's key.
package issue

import (
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/hpke"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	certutil "k8s.io/client-go/util/cert"
)

// conditionAnswered has the sealed Answer as its message.
const conditionAnswered certificatesv1.RequestConditionType = "Answered"

const requestScheme = "hubward-kubeconfig-v1"

// SignerName is the signer under which the principal in a namespace takes requests.
func SignerName(namespace string) string { return "kubeconfigs.hubward.io/" + namespace }

// Request asks for the tokens of one kubeconfig.
type Request struct {
	// User is the holder. If it is empty that is whoever asks, with their groups and Groups.
	User     string        `json:"user,omitempty"`
	Groups   []string      `json:"groups,omitempty"`
	Lifetime time.Duration `json:"lifetime"`
	// Clusters and Selector, if either is set, choose the only clusters that the tokens reach.
	Clusters []string `json:"clusters,omitempty"`
	Selector string   `json:"selector,omitempty"`
}

// Answer is all that a kubeconfig is made of.
type Answer struct {
	ID   string `json:"id"`
	User string `json:"user"`
	// Tokens has one for each cluster, by name; or, if there is no cluster, one under "".
	Tokens  map[string]string `json:"tokens"`
	Address string            `json:"address"`
	// Authorities is the PEM that verifies the principal. It is empty if the system's roots do.
	Authorities []byte `json:"authorities,omitempty"`
	// Powerless says that the management cluster's RBAC gives the holder nothing yet.
	Powerless bool `json:"powerless,omitempty"`
}

// encode puts the request where nobody can change it afterwards.
func (r Request) encode(key *ecdsa.PrivateKey) ([]byte, error) {
	content, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	template := &x509.CertificateRequest{URIs: []*url.URL{{Scheme: requestScheme, Opaque: base64.RawURLEncoding.EncodeToString(content)}}}
	signed, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateRequestBlockType, Bytes: signed}), err
}

func decodeRequest(encoded []byte) (request Request, key *ecdsa.PublicKey, err error) {
	errForeign := errors.New("the request was not made by `hubward kubeconfig`, or by a later version than the principal's")
	block, _ := pem.Decode(encoded)
	if block == nil {
		return request, nil, errForeign
	}
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil || len(parsed.URIs) != 1 || parsed.URIs[0].Scheme != requestScheme {
		return request, nil, errForeign
	}
	decoder := json.NewDecoder(base64.NewDecoder(base64.RawURLEncoding, bytes.NewBufferString(parsed.URIs[0].Opaque)))
	// A field that is not known may be a restriction.
	decoder.DisallowUnknownFields()
	key, ok := parsed.PublicKey.(*ecdsa.PublicKey)
	if !ok || decoder.Decode(&request) != nil {
		return request, nil, errForeign
	}
	return request, key, nil
}

// seal also compresses, as the tokens of a large fleet are much alike and have to fit in one object.
func (a *Answer) seal(to *ecdsa.PublicKey) (string, error) {
	exchange, err := to.ECDH()
	if err != nil {
		return "", err
	}
	key, err := hpke.NewDHKEMPublicKey(exchange)
	if err != nil {
		return "", err
	}
	var content bytes.Buffer
	zipper := gzip.NewWriter(&content)
	if err := errors.Join(json.NewEncoder(zipper).Encode(a), zipper.Close()); err != nil {
		return "", err
	}
	sealed, err := hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(requestScheme), content.Bytes())
	return base64.StdEncoding.EncodeToString(sealed), err
}

func openAnswer(message string, with *ecdsa.PrivateKey) (*Answer, error) {
	exchange, err := with.ECDH()
	if err != nil {
		return nil, err
	}
	key, err := hpke.NewDHKEMPrivateKey(exchange)
	if err != nil {
		return nil, err
	}
	content, err := base64.StdEncoding.DecodeString(message)
	if err == nil {
		content, err = hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(requestScheme), content)
	}
	if err != nil {
		return nil, fmt.Errorf("the principal's answer cannot be read: %w", err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	answer := new(Answer)
	return answer, json.NewDecoder(unzipped).Decode(answer)
}

// verdict returns the condition that ends a request, or nil.
func verdict(request *certificatesv1.CertificateSigningRequest) *certificatesv1.CertificateSigningRequestCondition {
	for i, condition := range request.Status.Conditions {
		if condition.Type != certificatesv1.CertificateApproved {
			return &request.Status.Conditions[i]
		}
	}
	return nil
}
