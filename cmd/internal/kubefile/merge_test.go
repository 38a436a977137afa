package kubefile

import (
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/hubward/hubward/internal/testkit/authtest"
)

const usersKubeconfig = `# Kept by hand.
apiVersion: v1
kind: Config
current-context: east
clusters:
- name: direct
  cluster: {server: "https://east.example.test", certificate-authority: certs/ca.crt}
contexts:
- name: east # the old way in
  context: {cluster: direct, user: me}
- name: west
  context: {cluster: "west@hub:443", user: "west@hub:443", namespace: shop}
users:
- name: me
  user: {token: mine, from-the-future: true}
- name: west@hub:443
  user: {token: stale}
`

func issuedKubeconfig() *clientcmdv1.Config {
	config := &clientcmdv1.Config{APIVersion: "v1", Kind: "Config", CurrentContext: "west"}
	for _, name := range []string{"east", "west"} {
		entry := name + "@hub:443"
		config.Clusters = append(config.Clusters, clientcmdv1.NamedCluster{Name: entry, Cluster: clientcmdv1.Cluster{Server: "https://hub:443/clusters/" + name}})
		config.AuthInfos = append(config.AuthInfos, clientcmdv1.NamedAuthInfo{Name: entry, AuthInfo: clientcmdv1.AuthInfo{Token: "fresh"}})
		config.Contexts = append(config.Contexts, clientcmdv1.NamedContext{Name: name, Context: clientcmdv1.Context{Cluster: entry, AuthInfo: entry}})
	}
	return config
}

func TestMergingHarmsNothingOfTheUsers(t *testing.T) {
	for _, saved := range []string{usersKubeconfig, "\ufeff" + strings.ReplaceAll(usersKubeconfig, "\n", "\r\n")} {
		merged, renamed, err := mergeDocuments([]byte(saved), issuedKubeconfig())
		authtest.Must(t, err)
		for _, kept := range []string{"# Kept by hand.", "# the old way in", "certs/ca.crt", "from-the-future"} {
			if !strings.Contains(string(merged), kept) {
				t.Errorf("%q is gone from:\n%s", kept, merged)
			}
		}
		config, err := clientcmd.Load(merged)
		authtest.Must(t, err)
		if config.CurrentContext != "east" || config.Contexts["east"].Cluster != "direct" || config.Contexts["west"].Namespace != "shop" ||
			config.AuthInfos["west@hub:443"].Token != "fresh" || config.Contexts[renamed["east"]].Cluster != "east@hub:443" {
			t.Errorf("the merge gave:\n%s", merged)
		}
		if again, _, err := mergeDocuments(merged, issuedKubeconfig()); string(again) != string(merged) {
			t.Errorf("merging again gave %v:\n%s", err, again)
		}
	}
}

func TestMergingIntoEveryKindOfEmptyKubeconfig(t *testing.T) {
	for _, empty := range []string{
		"", "# Nothing yet.", "---\n", "{}",
		`{"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [{"name": "me", "user": {}}]}`,
		"apiVersion: v1\nclusters: null\ncontexts: null\ncurrent-context: \"\"\nkind: Config\nusers: null\n",
	} {
		merged, _, err := mergeDocuments([]byte(empty), issuedKubeconfig())
		authtest.Must(t, err)
		if config, err := clientcmd.Load(merged); err != nil || len(config.Contexts) != 2 || len(config.Clusters) != 2 || config.CurrentContext != "west" {
			t.Errorf("merging into %q gave %v:\n%s", empty, err, merged)
		}
	}
}
