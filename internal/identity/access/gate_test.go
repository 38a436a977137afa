package access_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

var must = authtest.Must

type fixture struct {
	*authtest.Hub
	*access.Gate
	t testing.TB
}

func newFixture(t testing.TB) fixture {
	h := authtest.NewHub(t)
	gate, err := access.New(access.Config{Hub: h.Client, Caches: h.Caches, Authority: h.Authority, Revocations: h.Revocations, Log: h.Log})
	must(t, err)
	return fixture{h, gate, t}
}

func (f fixture) request(token string) *http.Request {
	request := httptest.NewRequestWithContext(f.t.Context(), http.MethodGet, "/", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	return request
}

func (f fixture) person(token string) auth.Person {
	f.t.Helper()
	person, err := f.Authenticate(f.request(token))
	must(f.t, err)
	return person
}

func proxyTo(cluster string) access.Permission {
	return access.Permission{Verb: "get", Resource: "clusters", Subresource: "proxy", Name: cluster}
}

// letIntoEast binds a role, and waits until it works for the person.
func (f fixture) letIntoEast(subject rbacv1.Subject, person auth.Person) {
	f.t.Helper()
	ctx, roles, meta := f.t.Context(), f.Client.Kube.RbacV1(), metav1.ObjectMeta{Name: "east"}
	rule := rbacv1.PolicyRule{APIGroups: []string{"hubward.io"}, Resources: []string{"clusters/proxy"}, Verbs: []string{"get"}, ResourceNames: []string{"east"}}
	_, err := roles.Roles(f.Client.Namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}}, metav1.CreateOptions{})
	must(f.t, err)
	binding := &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: []rbacv1.Subject{subject}, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "east"}}
	_, err = roles.RoleBindings(f.Client.Namespace).Create(ctx, binding, metav1.CreateOptions{})
	must(f.t, err)
	wait.For(f.t, "the role to take effect", func() error { return f.Authorize(ctx, person, proxyTo("east")) })
}

func TestHubRBACDecidesPerClusterAndATokenCannotClaimSystemMasters(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	token, _ := f.Issue(auth.PersonToken, "oncall", func(g *grant.Grant) { g.Groups = []string{"system:masters", "sre"} })
	person := f.person(token)
	if person.Name != "oncall" || !slices.Equal(person.Groups, []string{"sre"}) {
		t.Errorf("the person is %+v", person)
	}
	f.letIntoEast(rbacv1.Subject{Kind: "Group", Name: "sre"}, person)
	err := f.Authorize(t.Context(), person, proxyTo("west"))
	authtest.MustFail(t, err, `User "oncall" cannot get resource "clusters/proxy"`)
	if !apierrors.IsForbidden(err) {
		t.Errorf("%v is not a Forbidden", err)
	}
	other, _ := f.Issue(auth.PersonToken, "oncall")
	authtest.MustFail(t, f.Authorize(t.Context(), f.person(other), proxyTo("east")), "cannot get")
}

func TestAHubServiceAccountIsJudgedByItsRealNameAndSeenPrefixed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	accounts := f.Client.Kube.CoreV1().ServiceAccounts(f.Client.Namespace)
	_, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "ci"}}, metav1.CreateOptions{})
	must(t, err)
	issued, err := accounts.CreateToken(t.Context(), "ci", new(authenticationv1.TokenRequest), metav1.CreateOptions{})
	must(t, err)

	person := f.person(issued.Status.Token)
	if person.Name != "hubward:system:serviceaccount:"+f.Client.Namespace+":ci" || len(person.Groups) > 0 {
		t.Errorf("workload clusters would see %q in %q", person.Name, person.Groups)
	}
	f.letIntoEast(rbacv1.Subject{Kind: "ServiceAccount", Name: "ci", Namespace: f.Client.Namespace}, person)
}

func TestABadTokenIsUnauthorizedWithTheReason(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	join, _ := f.Issue(auth.JoinToken, "east")
	expired, _ := f.Issue(auth.PersonToken, "oncall", func(g *grant.Grant) { g.Expires = time.Now().Add(-time.Minute) })
	foreign, _ := authtest.NewHub(t).Issue(auth.PersonToken, "oncall")
	for token, reason := range map[string]string{"": "no bearer token", "hello": "neither", join: "join token", expired: "expired at", foreign: "another hub"} {
		_, err := f.Authenticate(f.request(token))
		authtest.MustFail(t, err, reason)
		if !apierrors.IsUnauthorized(err) {
			t.Errorf("%v is not an Unauthorized", err)
		}
	}
	system, _ := f.Issue(auth.PersonToken, "system:kube-controller-manager")
	if _, err := f.Authenticate(f.request(system)); !apierrors.IsForbidden(err) {
		t.Errorf("a system: user got %v", err)
	}
}

func TestWhenTheHubCannotSayNobodyIsLetIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	powerless := testcluster.Config(t)
	powerless.Impersonate.UserName = "powerless"
	client, err := hub.NewClient(powerless, f.Client.Namespace)
	must(t, err)
	gate, err := access.New(access.Config{Hub: client, Caches: f.Caches, Authority: f.Authority, Revocations: f.Revocations, Log: f.Log})
	must(t, err)

	token, _ := f.Issue(auth.PersonToken, "oncall")
	_, err = gate.Authenticate(f.request("a-hub-token"))
	for _, err := range []error{err, gate.Authorize(t.Context(), f.person(token), proxyTo("east"))} {
		if !apierrors.IsServiceUnavailable(err) {
			t.Errorf("got %v, want a ServiceUnavailable", err)
		}
	}
}

func TestAnOpenStreamEndsWithItsToken(t *testing.T) {
	t.Parallel()
	for reason, c := range map[string]struct {
		lifetime time.Duration
		end      func(f fixture, id string)
	}{
		"expired": {2 * time.Second, func(fixture, string) {}},
		"revoked": {time.Hour, func(f fixture, id string) { must(f.t, f.Grants.Delete(f.t.Context(), id)) }},
		"retired": {time.Hour, func(f fixture, _ string) {
			f.EditKeyring((*auth.Keyring).StartRotation)
			f.EditKeyring((*auth.Keyring).FinishRotation)
		}},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			token, id := f.Issue(auth.PersonToken, "oncall", func(g *grant.Grant) { g.Expires = time.Now().Add(c.lifetime) })
			f.Guard(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
				_, err := f.Authenticate(request)
				if err == nil {
					c.end(f, id)
					authtest.Receive(t, "the stream to end", request.Context().Done())
					err = context.Cause(request.Context())
				}
				authtest.MustFail(t, err, reason)
			})).ServeHTTP(httptest.NewRecorder(), f.request(token))

			_, err := f.Authenticate(f.request(token))
			authtest.MustFail(t, err, reason)
		})
	}
}

func TestAnOpenStreamEndsWithTheRoleThatLetItIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	token, _ := f.Issue(auth.PersonToken, "oncall")
	f.letIntoEast(rbacv1.Subject{Kind: "User", Name: "oncall"}, f.person(token))
	f.Guard(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		ctx := request.Context()
		person, err := f.Authenticate(request)
		must(t, err)
		// A refusal that the handler gets over, as for a person who sees part of the fleet, ends nothing.
		authtest.MustFail(t, f.Authorize(ctx, person, proxyTo("west")), "cannot get")
		must(t, f.Authorize(ctx, person, proxyTo("east")))

		must(t, f.Client.Kube.RbacV1().RoleBindings(f.Client.Namespace).Delete(ctx, "east", metav1.DeleteOptions{}))
		authtest.Receive(t, "the stream to end", ctx.Done())
		authtest.MustFail(t, context.Cause(ctx), `"east" is forbidden`)
	})).ServeHTTP(httptest.NewRecorder(), f.request(token))
}

func BenchmarkAnAllowedRequest(b *testing.B) {
	f := newFixture(b)
	token, _ := f.Issue(auth.PersonToken, "oncall")
	f.letIntoEast(rbacv1.Subject{Kind: "User", Name: "oncall"}, f.person(token))
	request := f.request(token)
	for b.Loop() {
		person, err := f.Authenticate(request)
		must(b, err)
		must(b, f.Authorize(b.Context(), person, proxyTo("east")))
	}
}
