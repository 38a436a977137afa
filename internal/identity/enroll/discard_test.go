package enroll_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestALaterReusableTokenStaysOnlyIfItCanBeOfUse(t *testing.T) {
	t.Parallel()
	p := startPrincipal(t, 0)
	first := p.token("edge-*", reusable)
	a := startAgent(t, config{Token: first, Name: "edge-1"})
	a.connect("edge-1")
	secrets := a.config.Kube.CoreV1().Secrets(a.config.Namespace)
	put := func(name, value string) {
		_, err := secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{"token": value}}, metav1.CreateOptions{})
		must(t, err)
	}
	await := func(want string) {
		t.Helper()
		wait.For(t, "tokens in "+want, func() error {
			list, err := secrets.List(t.Context(), metav1.ListOptions{})
			if err != nil {
				return err
			}
			var holders []string
			for _, secret := range list.Items {
				if strings.Contains(string(secret.Data["token"]), "eyJ") {
					holders = append(holders, secret.Name)
				}
			}
			if got := strings.Join(holders, " "); got != want {
				return fmt.Errorf("they are in %s", got)
			}
			return nil
		})
	}

	// Secrets are judged in order, so the last one's going shows that the others were.
	put("by-name", p.token("edge-1"))
	put("for-others", p.token("shop-*", reusable))
	put("other-hub", startPrincipal(t, 0).token("edge-*", reusable))
	put("env", "HUBWARD_TOKEN="+p.token("edge-*", reusable))
	put("hubward-join-token", p.token("edge-*", reusable))
	const kept = "by-name for-others other-hub"
	await(kept)

	p.loseAnswersTo("Check")
	put("hubward-join-token", p.token("edge-*", reusable))
	authtest.AwaitLog(t, a.logged, "asking whether a reusable token is still of use")
	await("by-name for-others hubward-join-token other-hub")
	p.mu.Lock()
	p.losing = ""
	p.mu.Unlock()
	await(kept)

	p.revoke("edge-1")
	put("hubward-join-token", p.token("edge-*", reusable))
	await(kept)

	must(t, p.Client.Clusters.Delete(t.Context(), "edge-1", metav1.DeleteOptions{}))
	wait.For(t, "the hub to forget the name", func() error {
		if _, found := p.Caches.Clusters.Get("edge-1"); found {
			return errors.New("it is still cached")
		}
		return nil
	})
	put("rejoin", p.token("edge-*", reusable))
	put("used", first)
	await(kept + " rejoin")
}
