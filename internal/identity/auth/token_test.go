package auth

import (
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func claimsFor(subject string) Claims {
	return Claims{RegisteredClaims: jwt.RegisteredClaims{Subject: subject, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))}}
}

func TestABadTokenIsRefusedWithTheReason(t *testing.T) {
	ours, theirs := must(NewKeyring("")), must(NewKeyring(""))
	good := must(ours.Sign(JoinToken, claimsFor("east")))
	if claims, err := ours.Verify(JoinToken, good); err != nil || claims.Subject != "east" {
		t.Fatalf("a good token gave %v, %v", claims, err)
	}
	parts, other := strings.Split(good, "."), strings.Split(must(ours.Sign(JoinToken, claimsFor("west"))), ".")
	unsigned := must(jwt.NewWithClaims(jwt.SigningMethodNone, must(ReadToken(JoinToken, good))).SignedString(jwt.UnsafeAllowNoneSignatureType))

	for name, c := range map[string]struct{ token, reason string }{
		"another hub's": {must(theirs.Sign(JoinToken, claimsFor("east"))), "another hub"},
		"a person's":    {must(ours.Sign(PersonToken, claimsFor("east"))), "not a join token"},
		"renamed":       {parts[0] + "." + other[1] + "." + parts[2], "signature is invalid"},
		"unsigned":      {unsigned, "signature is invalid"},
		"cut in half":   {good[:len(good)/2], "not all of one"},
		"not a token":   {"hello", "not a Hubward token"},
	} {
		if _, err := ours.Verify(JoinToken, c.token); err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%s: got %v, want %q", name, err, c.reason)
		}
	}
}

func TestARotationTrustsBothGenerationsUntilItFinishes(t *testing.T) {
	keyring := must(NewKeyring("hub.example.test:443"))
	store := func() { keyring = must(decodeKeyring(&corev1.Secret{Data: must(keyring.encode())})) }
	type issued struct {
		token       string
		certificate *x509.Certificate
	}
	issue := func() issued {
		return issued{must(keyring.Sign(PersonToken, claimsFor("oncall"))), must(keyring.IssueAgent("east", must(NewKey()).Public(), time.Hour))}
	}
	expect := func(what string, i issued, good bool) {
		t.Helper()
		_, tokenErr := keyring.Verify(PersonToken, i.token)
		_, certificateErr := keyring.VerifyAgent(i.certificate)
		if (tokenErr == nil) != good || (certificateErr == nil) != good {
			t.Errorf("%s: the token gave %v and the certificate %v", what, tokenErr, certificateErr)
		}
	}

	old, oldPins := issue(), Fingerprints(keyring.Authorities())
	if err := keyring.StartRotation(); err != nil || keyring.StartRotation() == nil {
		t.Fatalf("a rotation must start once and no more: %v", err)
	}
	store()
	fresh := issue()
	expect("old, during", old, true)
	expect("new, during", fresh, true)
	if err := VerifyPrincipal(principalChain(keyring), oldPins); err != nil {
		t.Errorf("an agent that has not heard of the rotation cannot verify the principal: %v", err)
	}
	if err := keyring.FinishRotation(); err != nil || keyring.FinishRotation() == nil {
		t.Fatalf("a rotation must finish once and no more: %v", err)
	}
	store()
	expect("old, after", old, false)
	expect("new, after", fresh, true)
	if err := VerifyPrincipal(principalChain(keyring), oldPins); !errors.Is(err, ErrUnknownAuthority) {
		t.Errorf("the principal still shows the old CA: %v", err)
	}
}

func principalChain(keyring *Keyring) []*x509.Certificate {
	certificate := must(keyring.IssuePrincipal())
	return []*x509.Certificate{certificate.Leaf, must(x509.ParseCertificate(certificate.Certificate[1]))}
}

func TestAgentsAndPrincipalsCannotPassForEachOther(t *testing.T) {
	ours, theirs := must(NewKeyring("")), must(NewKeyring(""))
	authority, pins := ours.Authorities()[0], Fingerprints(ours.Authorities())
	agent := must(ours.IssueAgent(PrincipalName, must(NewKey()).Public(), time.Hour))
	if VerifyPrincipal([]*x509.Certificate{agent, authority}, pins) == nil {
		t.Error("an agent named as the principal passed for it")
	}
	if VerifyPrincipal([]*x509.Certificate{principalChain(theirs)[0], authority}, pins) == nil {
		t.Error("another hub's principal passed by showing this hub's CA")
	}
	if _, err := ours.VerifyAgent(principalChain(ours)[0]); err == nil {
		t.Error("a principal passed for an agent")
	}
}

func TestNobodyPassesForAClustersOwnUsers(t *testing.T) {
	person := must(PersonNamed("oncall", []string{"sre", "system:masters", " system:masters", "a\nb", ""}))
	if !slices.Equal(person.Groups, []string{"sre"}) || !slices.Equal(person.Hub.Groups, []string{"sre", "system:authenticated"}) {
		t.Errorf("the groups are %q, and %q on the hub", person.Groups, person.Hub.Groups)
	}
	for _, name := range []string{"", "system:admin", " system:admin", "system:serviceaccount:ci:robot", "hubward:system:serviceaccount:ci:robot"} {
		if _, err := PersonNamed(name, nil); err == nil {
			t.Errorf("a token may name %q", name)
		}
	}
	for _, name := range []string{"system:node:worker", "hubward:system:serviceaccount:ci:robot"} {
		if _, err := PersonOnHub(authenticationv1.UserInfo{Username: name}); err == nil {
			t.Errorf("the hub's user %q is let in", name)
		}
	}
}
