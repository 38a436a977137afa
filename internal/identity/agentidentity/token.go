package agentidentity

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hubward/hubward/internal/identity/auth"
)

// ErrNoToken means that the agent was given no token.
var ErrNoToken = errors.New("this cluster has not joined, and the agent has no token: get one with `hubward cluster join-token NAME`, and pass it as --token or --token-file")

// parsedToken is a join token and what it leads to.
type parsedToken struct {
	token   string
	claims  *auth.Claims
	name    string
	address string
}

// readToken reads the token afresh, as its file may have been given a new one.
func (i *Identity) readToken() (*parsedToken, error) {
	token, content := "", []byte(i.config.Token)
	var err error
	if len(content) == 0 && i.config.TokenFile != "" {
		content, err = os.ReadFile(i.config.TokenFile)
	}
	if err == nil {
		token, err = decodeToken(content)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the join token: %w", err)
	}
	if token == "" {
		return nil, ErrNoToken
	}
	claims, err := auth.ReadToken(auth.JoinToken, token)
	if err != nil {
		return nil, tokenError{err.Error()}
	}
	name, err := claims.ClusterName(i.config.Name)
	if err != nil {
		return nil, tokenError{err.Error()}
	}
	return &parsedToken{token: token, claims: claims, name: name, address: cmp.Or(i.config.Address, claims.Address)}, nil
}

// decodeToken allows for line breaks, and for Windows editors and shells, which put a byte order mark first and may write UTF-16.
func decodeToken(content []byte) (string, error) {
	token, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	return strings.Join(strings.Fields(token), ""), err
}

// tokenError is a verdict on a token, which asking again will not change.
type tokenError struct{ reason string }

func (r tokenError) Error() string { return "the join token was refused: " + r.reason }
