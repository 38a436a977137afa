package resourceproxy

import (
	"encoding/base64"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/auth"
)

// authenticate tries what the API server does, in its order: the Authorization header, and then a token among a
// WebSocket's subprotocols. The relay removes that one, so a cluster can neither see it nor answer with it.
func (f *Front) authenticate(r *http.Request) (auth.Person, error) {
	token, malformed := socketToken(r.Header)
	if token == "" && malformed == nil {
		return f.config.Authenticate(r)
	}
	if r.Header.Get("Authorization") != "" {
		if person, err := f.config.Authenticate(r); !apierrors.IsUnauthorized(err) {
			return person, err
		}
	}
	if malformed != nil {
		return auth.Person{}, malformed
	}
	withHeader := r.Clone(r.Context())
	withHeader.Header.Set("Authorization", "Bearer "+token)
	return f.config.Authenticate(withHeader)
}

// socketToken returns the token that a request for a WebSocket offers as a subprotocol, if it does.
func socketToken(header http.Header) (string, error) {
	if !strings.EqualFold(header.Get("Upgrade"), "websocket") || !httpguts.HeaderValuesContainsToken(header["Connection"], "Upgrade") {
		return "", nil
	}
	var tokens []string
	hasOther := false
	for protocol := range strings.SplitSeq(strings.Join(header[webSocketProtocolHeader], ","), ",") {
		if encoded, isToken := strings.CutPrefix(strings.TrimSpace(protocol), webSocketTokenPrefix); isToken {
			tokens = append(tokens, encoded)
		} else {
			hasOther = true
		}
	}
	if len(tokens) == 0 {
		return "", nil
	}
	token, err := base64.RawURLEncoding.DecodeString(tokens[0])
	switch {
	case len(tokens) > 1:
		return "", apierrors.NewUnauthorized("more than one of the WebSocket's subprotocols holds a token")
	case err != nil || !utf8.Valid(token):
		return "", apierrors.NewUnauthorized("the token in the WebSocket's subprotocol must be text in base64url, with no padding")
	case !hasOther:
		return "", apierrors.NewUnauthorized("a WebSocket with a token as a subprotocol must offer another one too, for the server to answer with")
	}
	return string(token), nil
}
