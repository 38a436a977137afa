package resourceproxy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// allowOncall adds rules to what the group sre may do on the real cluster.
func allowOncall(t testing.TB, rules ...*rbac.PolicyRuleApplyConfiguration) {
	t.Helper()
	name, client, options := testcluster.UniqueName(t), testcluster.Client(t).RbacV1(), metav1.ApplyOptions{FieldManager: "test"}
	_, err := client.ClusterRoles().Apply(t.Context(), rbac.ClusterRole(name).WithRules(rules...), options)
	must(t, err)
	_, err = client.ClusterRoleBindings().Apply(t.Context(), rbac.ClusterRoleBinding(name).
		WithRoleRef(rbac.RoleRef().WithKind("ClusterRole").WithName(name)).
		WithSubjects(rbac.Subject().WithKind("Group").WithName("sre")), options)
	must(t, err)
}

func TestActingAsAnotherIsDecidedAsTheAPIServerDecidesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.startAgent("east", BackConfig{Cluster: testcluster.Config(t)})
	impersonation := func(group string, resources ...string) *rbac.PolicyRuleApplyConfiguration {
		return rbac.PolicyRule().WithVerbs("impersonate").WithAPIGroups(group).WithResources(resources...).WithResourceNames("allowed")
	}
	allowOncall(t, impersonation("", "users", "groups", "serviceaccounts"), impersonation(authenticationv1.GroupName, "uids", "userextras/x.test/team"))

	whoAmI := func(config *rest.Config, other rest.ImpersonationConfig) string {
		config.Impersonate = other
		review, err := kubernetes.NewForConfigOrDie(config).AuthenticationV1().SelfSubjectReviews().
			Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(review.Status.UserInfo)
	}
	proxied, direct := configFor(r.server, "oncall-token"), testcluster.Config(t)
	wait.For(t, "RBAC to let oncall act as another", func() error {
		other := rest.ImpersonationConfig{UserName: "allowed"}
		return equal(whoAmI(proxied, other), whoAmI(direct, other))
	})

	for _, other := range []rest.ImpersonationConfig{
		{UserName: "system:serviceaccount:shop:allowed"},
		{UserName: "allowed", Groups: []string{"allowed"}, UID: "allowed", Extra: map[string][]string{"x.test/team": {"allowed"}}},
	} {
		if diff := cmp.Diff(whoAmI(direct, other), whoAmI(proxied, other)); diff != "" {
			t.Errorf("as %+v (-direct +proxied):\n%s", other, diff)
		}
	}
	for refused, other := range map[string]rest.ImpersonationConfig{
		`users "admin"`:                              {UserName: "admin"},
		`serviceaccounts "admin"`:                    {UserName: "system:serviceaccount:shop:admin"},
		`groups "system:masters"`:                    {UserName: "allowed", Groups: []string{"allowed", "system:masters"}},
		`uids.authentication.k8s.io "0"`:             {UserName: "allowed", UID: "0"},
		`userextras.authentication.k8s.io "allowed"`: {UserName: "allowed", Extra: map[string][]string{"scopes": {"allowed"}}},
	} {
		if got := whoAmI(proxied, other); !strings.HasPrefix(got, refused+` is forbidden: User "oncall" cannot impersonate`) {
			t.Errorf("as %+v: got %s", other, got)
		}
	}
}

func TestTheAgentsSecretsAreNeverServed(t *testing.T) {
	t.Parallel()
	own, other := testcluster.Namespace(t), testcluster.Namespace(t)
	for _, namespace := range []string{own, other} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "key"}}
		_, err := testcluster.Client(t).CoreV1().Secrets(namespace).Create(t.Context(), secret, metav1.CreateOptions{})
		must(t, err)
	}
	allowOncall(t, rbac.PolicyRule().WithVerbs("*").WithAPIGroups("").WithResources("secrets"))
	r := newRig(t)
	r.startAgent("east", BackConfig{Cluster: testcluster.Config(t), Namespace: own})
	wait.For(t, "RBAC to let oncall read Secrets", func() error {
		return equal(r.call("GET /api/v1/namespaces/"+other+"/secrets/key").code, http.StatusOK)
	})

	for _, line := range []string{
		"GET /api/v1/namespaces/NS/secrets/key", "GET /api/v1/namespaces/NS/secrets", "GET /api/v1/namespaces/NS/secrets?watch=1",
		"GET /api/v1/watch/namespaces/NS/secrets/key", "GET /api/v1/namespaces%2FNS/%73ecrets/key/",
		"PATCH /api/v1/namespaces/NS/secrets/key", "DELETE /api/v1/namespaces/NS/secrets",
	} {
		r.call(strings.Replace(line, "NS", own, 1)).isStatus(http.StatusForbidden, "agent's own")
	}
	for path, findsOther := range map[string]bool{
		"/secrets": true, "/secrets/?fieldSelector=metadata.name%3Dkey": true,
		"/secrets?watch=1&timeoutSeconds=1": true, "/watch/secrets?timeoutSeconds=1": true,
		"/secrets?fieldSelector=metadata.namespace%3D" + own: false, "/secrets?fieldSelector=&fieldSelector=metadata.namespace%3D" + own: true,
	} {
		got := r.call("GET /api/v1" + path)
		if got.code != http.StatusOK || strings.Contains(got.body, `"`+own+`"`) || strings.Contains(got.body, `"`+other+`"`) != findsOther {
			t.Errorf("%s: got %d %s", path, got.code, got.body)
		}
	}
}
