package resourceproxy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbac "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestAGroupThatTheAgentMayNotActAsIsLeftOutAndGrantsNothing(t *testing.T) {
	t.Parallel()
	ctx, client, namespace := t.Context(), testcluster.Client(t), testcluster.Namespace(t)
	grant := func(name string, to *rbac.SubjectApplyConfiguration, rules ...*rbac.PolicyRuleApplyConfiguration) {
		name, options := namespace+name, metav1.ApplyOptions{FieldManager: "test"}
		_, err := client.RbacV1().ClusterRoles().Apply(ctx, rbac.ClusterRole(name).WithRules(rules...), options)
		must(t, err)
		_, err = client.RbacV1().ClusterRoleBindings().Apply(ctx, rbac.ClusterRoleBinding(name).
			WithRoleRef(rbac.RoleRef().WithKind("ClusterRole").WithName(name)).WithSubjects(to), options)
		must(t, err)
	}
	actAs := func(resource string, names ...string) *rbac.PolicyRuleApplyConfiguration {
		return rbac.PolicyRule().WithVerbs("impersonate").WithAPIGroups("").WithResources(resource).WithResourceNames(names...)
	}
	group := func(name string) *rbac.SubjectApplyConfiguration {
		return rbac.Subject().WithKind("Group").WithName(name)
	}
	grant("unlisted", group("unlisted"), actAs("users", "boss"), rbac.PolicyRule().WithVerbs("list").WithAPIGroups("").WithResources("pods"))
	grant("listed", group("listed"), actAs("users", "helper"), actAs("groups", "unlisted"))
	grant("agent", rbac.Subject().WithKind("ServiceAccount").WithNamespace(namespace).WithName("agent"),
		actAs("users", "visitor", "boss", "helper"), actAs("groups", "listed"))

	accounts := client.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "agent"}}, metav1.CreateOptions{})
	must(t, err)
	token, err := accounts.CreateToken(ctx, "agent", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(t, err)
	confined := rest.AnonymousClientConfig(testcluster.Config(t))
	confined.BearerToken = token.Status.Token

	whoAmI := func(config *rest.Config, other rest.ImpersonationConfig) string {
		config = rest.CopyConfig(config)
		config.Impersonate = other
		review, err := kubernetes.NewForConfigOrDie(config).AuthenticationV1().SelfSubjectReviews().
			Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(review.Status.UserInfo.Username, review.Status.UserInfo.Groups)
	}
	const visitor = "visitor[listed system:authenticated]"
	wait.For(t, "RBAC to know the agent", func() error {
		return equal(whoAmI(confined, rest.ImpersonationConfig{UserName: "visitor", Groups: []string{"listed"}}), visitor)
	})
	r := newRig(t, func(config *FrontConfig) {
		config.Authenticate = func(*http.Request) (auth.Person, error) {
			return auth.Person{Name: "visitor", Groups: []string{"unlisted", "listed", "other"}, Cluster: "east"}, nil
		}
	})
	r.startAgent("east", BackConfig{Cluster: confined})

	for want, other := range map[string]rest.ImpersonationConfig{
		visitor:                          {},
		"helper[system:authenticated]":   {UserName: "helper"},
		`users "boss" is forbidden`:      {UserName: "boss"},
		`groups "unlisted" is forbidden`: {UserName: "helper", Groups: []string{"unlisted"}},
	} {
		if got := whoAmI(configFor(r.server, "any"), other); !strings.HasPrefix(got, want) {
			t.Errorf("as %+v: got %s, want %s", other, got, want)
		}
	}
	refused := r.call("GET /api/v1/pods")
	refused.isStatus(http.StatusForbidden, `User "visitor" cannot list`)
	if got := refused.header.Get("Warning"); !strings.Contains(got, "left out: unlisted, other") {
		t.Errorf("the warning is %q", got)
	}
}

func TestAGroupStaysIfTheClusterCannotSayWhetherItMay(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for cluster, status := range map[string]int{"east": http.StatusTooManyRequests, "west": http.StatusCreated} {
		r.startAgent(cluster, BackConfig{Cluster: configFor(serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				w.WriteHeader(status)
				fmt.Fprint(w, `{"status": {"allowed": false, "evaluationError": "the webhook is down"}}`)
				return
			}
			fmt.Fprint(w, r.Header["Impersonate-Group"])
		}), "agent-token")})
		r.call("GET /clusters/"+cluster+"/api").is(http.StatusOK, "[sre]")
	}
}
