package plugin

import (
	"fmt"
	"strings"
	"testing"
)

func TestATokenTravelsInClearOnlyWithinTheClusterOrWithLeave(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		url, leave string
		allowed    bool
	}{
		{"https://plugin.example.test", "", true},
		{"http://127.0.0.1:8080", "", true},
		{"http://inventory", "", true},
		{"http://inventory.tools.svc:8080", "", true},
		{"http://inventory.tools.svc.cluster.local.", "", true},
		{"http://plugin.example.test", "true", true},
		{"http://plugin.example.test", "", false},
		{"http://plugin.svc.example.test", "false", false},
		{"http://192.0.2.1", "", false},
		{"http://[2001:db8::1]", "", false},
	} {
		registry, err := Parse("plugins.yaml", fmt.Appendf(nil, `{kind: ConfigMap, metadata: {name: p}, data: {baseUrl: %q, token: "$p:token"}}
---
{kind: Secret, metadata: {name: p}, stringData: {token: MARKER, plainHTTP: %q}}`, c.url, c.leave))
		if err != nil {
			t.Fatal(err)
		}
		if _, err = registry.Objects("").endpoint("p"); (err == nil) != c.allowed || err != nil && !strings.Contains(err.Error(), "plainHTTP") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestASecretOfAnotherPurposeIsNoToken(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"kubernetes.io/tls", "kubernetes.io/dockerconfigjson", "helm.sh/release.v1"} {
		registry, err := Parse("plugins.yaml", fmt.Appendf(nil, `{kind: ConfigMap, metadata: {name: p}, data: {baseUrl: "https://plugin.example.test", token: "$p:key"}}
---
{kind: Secret, metadata: {name: p}, type: %s, stringData: {key: MARKER}}`, kind))
		if err != nil {
			t.Fatal(err)
		}
		if _, err = registry.Objects("").endpoint("p"); err == nil || !strings.Contains(err.Error(), "refused as a token") {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}
