package remote

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/oauth2"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// farewellTime is how long the browser has to take its last page.
const farewellTime = 2 * time.Second

// signIn takes a person through the browser, and returns the sign-in's lasting token.
func (f *loginFlags) signIn(command *cobra.Command, kept *login) (string, error) {
	ctx, cancel := context.WithTimeoutCause(command.Context(), limit.LoginTime, fmt.Errorf("no browser came back within %s", limit.LoginTime))
	defer cancel()
	client, err := kept.connect()
	if err != nil {
		return "", err
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(f.port)})
	if err != nil {
		return "", err
	}
	defer listener.Close()
	verifier := oauth2.GenerateVerifier()
	call := v1alpha1.SSOStartCall{Port: netip.MustParseAddrPort(listener.Addr().String()).Port(), Challenge: oauth2.S256ChallengeFromVerifier(verifier)}
	start, err := post[v1alpha1.SSOStart](ctx, client, call, "sso", "start")
	if err != nil {
		return "", err
	}
	if err := f.sendToBrowser(command, start.URL); err != nil {
		return "", err
	}
	return awaitBrowser(ctx, listener, start.State, func(response string) (string, error) {
		answer, err := post[v1alpha1.SSOLogin](ctx, client, v1alpha1.SSOFinishCall{Response: response, Verifier: verifier}, "sso", "login")
		return answer.Token, err
	})
}

func (f *loginFlags) sendToBrowser(command *cobra.Command, address string) error {
	// The desktop would hand any other scheme to some other program.
	if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return fmt.Errorf("the principal sent %q, which is no web address", address)
	}
	notes := command.ErrOrStderr()
	fmt.Fprintf(notes, "Sign in at this address:\n\n%s\n\n", cli.Printable(address))
	if !f.skipBrowser {
		if err := openBrowser(address); err != nil {
			fmt.Fprintf(notes, "Open it yourself: %v.\n", err)
		}
	}
	return nil
}

// awaitBrowser serves the loopback port until a request with the right state comes, and shows it how finish went.
func awaitBrowser(ctx context.Context, listener net.Listener, state string, finish func(response string) (string, error)) (string, error) {
	type outcome struct {
		token string
		err   error
	}
	var (
		once  sync.Once
		ended outcome
		done  = make(chan struct{})
	)
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(state)) != 1 {
			http.Error(w, "This is no answer to the sign-in that hubward login is waiting for.", http.StatusBadRequest)
			return
		}
		once.Do(func() {
			ended.token, ended.err = finish(r.URL.RawQuery)
			close(done)
		})
		w.Header().Set("Cache-Control", "no-store")
		if ended.err != nil {
			http.Error(w, "You are not signed in: "+ended.err.Error(), http.StatusUnauthorized)
			return
		}
		fmt.Fprintln(w, "You are signed in to Hubward. Close this tab and go back to the terminal.")
	})}
	go func() { _ = server.Serve(listener) }() // It ends with Close, below.
	defer server.Close()
	select {
	case <-done:
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	leaving, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	_ = server.Shutdown(leaving) // A spare connection that the browser holds open is no failure.
	return ended.token, ended.err
}
