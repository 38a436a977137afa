package issue_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/issue"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

var must = authtest.Must

func rule(verbs, group, resource string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names}
}

var (
	mayAsk  = rule("create get", "certificates.k8s.io", "certificatesigningrequests")
	mayHave = rule("create", "hubward.io", "kubeconfigs")
	mayList = rule("list", "hubward.io", "clusters")
)

// newHub has two replicas, and the clusters east and west.
func newHub(t *testing.T) *authtest.Hub {
	t.Parallel()
	h := authtest.NewHub(t)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	bindings := access.NewBindings(h.Client)
	bindings.Start(t.Context())
	for _, name := range []string{"east", "west"} {
		running.Go(func() { issue.NewIssuer(issue.Config{Hub: h.Client, Bindings: bindings, Log: h.Log}).Run(t.Context()) })
		_, err := h.Client.Clusters.Create(t.Context(), &v1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		must(t, err)
	}
	return h
}

// member returns the name and client of a new user in the group staff, who has these rules and no others.
func member(t *testing.T, h *authtest.Hub, rules ...rbacv1.PolicyRule) (string, *hub.Client) {
	meta, roles := metav1.ObjectMeta{Name: testcluster.UniqueName(t)}, h.Client.Kube.RbacV1()
	_, err := roles.ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}, metav1.CreateOptions{})
	must(t, err)
	_, err = roles.ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, Subjects: []rbacv1.Subject{{Kind: "User", Name: meta.Name}}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name},
	}, metav1.CreateOptions{})
	must(t, err)
	config := testcluster.Config(t)
	config.Impersonate.UserName, config.Impersonate.Groups = meta.Name, []string{"staff"}
	client, err := hub.NewClient(config, h.Client.Namespace)
	must(t, err)
	return meta.Name, client
}

func awaitAnswer(t *testing.T, client *hub.Client, request issue.Request) (answer *issue.Answer) {
	t.Helper()
	wait.For(t, "the role to count", func() (err error) {
		answer, err = issue.Ask(t.Context(), client, request)
		return err
	})
	return answer
}

func TestPeopleGetTokensOnlyForWhomTheyCanAlreadyActAs(t *testing.T) {
	h := newHub(t)
	name, client := member(t, h, mayAsk, mayHave, mayList, rule("impersonate", "", "users", "oncall"), rule("impersonate", "", "groups", "sre"))
	own := awaitAnswer(t, client, issue.Request{Lifetime: time.Hour})
	claims, err := h.Authority.Keyring().Verify(auth.PersonToken, own.Tokens["west"])
	must(t, err)
	if claims.Subject != name || !slices.Equal(claims.Groups, []string{"staff"}) || claims.Scoped || len(own.Tokens) != 2 {
		t.Errorf("got %d tokens like %+v", len(own.Tokens), claims)
	}
	_, err = issue.Ask(t.Context(), client, issue.Request{User: "oncall", Groups: []string{"sre"}, Lifetime: 100 * time.Hour})
	must(t, err)

	for refusal, request := range map[string]issue.Request{
		`cannot impersonate users "admin"`:   {User: "admin", Lifetime: time.Hour},
		`cannot impersonate groups "admins"`: {Groups: []string{"admins"}, Lifetime: time.Hour},
		`cannot impersonate groups "staff"`:  {User: "oncall", Groups: []string{"staff"}, Lifetime: time.Hour},
		"lasts at most 24h":                  {User: name, Lifetime: 25 * time.Hour},
		"reserved":                           {User: "system:admin", Lifetime: time.Hour},
		"above zero":                         {},
	} {
		_, err := issue.Ask(t.Context(), client, request)
		authtest.MustFail(t, err, refusal)
	}
	wait.For(t, "one record for each kubeconfig, whichever replica was first", func() error {
		records, err := h.Grants.List(t.Context())
		if err == nil && (len(records) != 2 || records[0].By != name) {
			return fmt.Errorf("there are %d", len(records))
		}
		return err
	})
}

func TestAKubeconfigNamesNoClusterThatItsRequesterCannotSee(t *testing.T) {
	h := newHub(t)
	_, client := member(t, h, mayAsk, mayHave, rule("get", "hubward.io", "clusters", "east"))
	answer := awaitAnswer(t, client, issue.Request{Clusters: []string{"east"}, Lifetime: time.Hour})
	record, err := h.Grants.Get(t.Context(), answer.ID)
	must(t, err)
	if len(answer.Tokens) != 1 || !slices.Equal(record.Clusters, []string{"east"}) {
		t.Errorf("got %d tokens for %v", len(answer.Tokens), record.Clusters)
	}
	for refusal, clusters := range map[string][]string{"name those that you need": nil, `cannot get cluster "west"`: {"west"}, `cannot get cluster "absent"`: {"absent"}} {
		_, err := issue.Ask(t.Context(), client, issue.Request{Clusters: clusters, Lifetime: time.Hour})
		authtest.MustFail(t, err, refusal)
	}
}

func TestAGrantOnAProjectGetsAKubeconfigForThePrincipalAlone(t *testing.T) {
	_, client := member(t, newHub(t), mayAsk, mayHave, rule("get", "hubward.io", "projects", "payments"))
	if answer := awaitAnswer(t, client, issue.Request{Lifetime: time.Hour}); len(answer.Tokens) != 1 || answer.Tokens[""] == "" || answer.Powerless {
		t.Errorf("got %d tokens, and powerless is %t", len(answer.Tokens), answer.Powerless)
	}
	_, err := issue.Ask(t.Context(), client, issue.Request{Selector: "env=prod", Lifetime: time.Hour})
	authtest.MustFail(t, err, "cannot list clusters")
}

func TestBeingAllowedSigningRequestsIsNotEnough(t *testing.T) {
	h := newHub(t)
	_, client := member(t, h, mayAsk, mayList)
	wait.For(t, "the principal's refusal", func() error {
		if _, err := issue.Ask(t.Context(), client, issue.Request{Lifetime: time.Hour}); !strings.Contains(fmt.Sprint(err), "cannot create kubeconfigs") {
			return fmt.Errorf("got %w", err)
		}
		return nil
	})
}
