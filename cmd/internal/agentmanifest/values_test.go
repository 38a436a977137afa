package agentmanifest

import (
	"strings"
	"testing"
)

const clusterAdmin = `nonResourceURLs: ["*"]`

func TestValuesThatWouldNotConfineAreRefusedWithTheirLine(t *testing.T) {
	for given, want := range map[string]string{
		"proxy: full\nrbac:\n  namespace: [shop]":       `line 3: rbac.namespace: the agent's chart has no such value; did you mean "namespaces"?`,
		"RBAC: {namespaces: [shop]}":                    `did you mean "rbac"?`,
		"rbac.namespaces: [shop]":                       "no such value",
		"rbac:\nnamespaces: [shop]":                     "line 1: rbac: needs a value",
		"rbac:\n  namespaces:\n":                        "line 2: rbac.namespaces: needs a value",
		"rbac: {namespaces: shop}":                      "rbac.namespaces: got string, want array",
		"rbac: {namespaces: ['']}":                      "rbac.namespaces[0]",
		"rbac: {proxyUsers: [oncall]}":                  "rbac.proxyUsers needs rbac.namespaces",
		"checkServices: [prometheus]":                   "line 1: checkServices[0]",
		"proxy: readonly":                               "'read-only'",
		"resources: {limit: {memory: 1Gi}}":             `did you mean "limits"?`,
		"rbac: {namespaces: [shop]}\nrbac: {}":          `line 2: duplicate key "rbac"`,
		"proxy: full\n---\nrbac: {namespace: [shop]}\n": "line 3: rbac.namespace",
		"": "the file is blank",
		"rbac: {namespaces: [a], clusterRules: [{verbs: [get], resourceName: [b]}]}": `did you mean "resourceNames"?`,
	} {
		if _, err := Render(t.Context(), Options{Namespace: "hubward", Values: []byte(given)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", given, err, want)
		}
	}
}

func TestValuesConfineWhereverTheyAreInTheFile(t *testing.T) {
	for given, confined := range map[string]bool{
		"# the defaults\n":                                   false,
		"proxy: off\nrunAsUser: null":                        false,
		"rbac: {namespaces: [shop], proxyUsers: [oncall]}":   true,
		"logFormat: text\n---\nrbac: {namespaces: [shop]}\n": true,
		"\uFEFFrbac:\r\n  namespaces:\r\n    - shop\r\n":     true,
		"rbac: {namespaces: [shop], clusterRules: null}\n":   true,
	} {
		manifest, err := Render(t.Context(), Options{Namespace: "hubward", Token: "token", Values: []byte(given)})
		if err != nil || strings.Contains(manifest, clusterAdmin) == confined {
			t.Errorf("%q: confined should be %v: %v\n%s", given, confined, err, manifest)
		}
	}
	if manifest, err := Render(t.Context(), Options{Namespace: "hubward"}); err != nil || !strings.Contains(manifest, clusterAdmin) {
		t.Errorf("with no values: %v\n%s", err, manifest)
	}
}

func TestAConfinedAgentMayLookUpJustItsCheckServices(t *testing.T) {
	const services = "checkServices: ['monitoring/a:9090', 'monitoring/a:9091', 'monitoring/b:80', 'shop/c:80']\n"
	for rbac, roles := range map[string]int{"": 0, "rbac: {namespaces: [shop]}": 1} {
		manifest, err := Render(t.Context(), Options{Namespace: "hubward", Values: []byte(services + rbac)})
		if err != nil || !strings.Contains(manifest, "--check-services=monitoring/a:9090,monitoring/a:9091,monitoring/b:80,shop/c:80") ||
			strings.Count(manifest, "endpointslices") != roles || strings.Count(manifest, `resourceNames: ["a","b"]`) != roles {
			t.Errorf("%q: %v\n%s", rbac, err, manifest)
		}
	}
}
