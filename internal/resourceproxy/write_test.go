package resourceproxy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestOnlyWhatChangesAClusterIsAWrite(t *testing.T) {
	options, _ := (&metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}).Marshal()
	protobuf, _ := (&runtime.Unknown{Raw: options}).Marshal()
	const pod = "/api/v1/namespaces/shop/pods/web"
	for _, test := range []struct {
		request, body string
		code          int
		want          string
	}{
		{"PATCH /apis/apps/v1/namespaces/shop/deployments/web/scale", "{}", 200, "patch apps deployments shop web scale"},
		{"POST /api/v1/namespaces/shop/secrets", "{}", 201, "create secrets shop"},
		{"PUT " + pod, "{}", 200, "update pods shop web"},
		{"DELETE " + pod, `{"propagationPolicy":"Background"}`, 200, "delete pods shop web"},
		{"DELETE /api/v1/namespaces/shop", "", 200, "delete namespaces shop"},
		{"GET " + pod + "/exec?command=hunter2&dryRun=All", "", 101, "exec pods shop web"},
		{"POST " + pod + "/attach", "", 101, "attach pods shop web"},
		{"GET " + pod + "/portforward", "", 101, "port-forward pods shop web"},
		{"POST " + pod + "/proxy/hooks/hunter2?dryRun=All", "{}", 200, "create pods shop web proxy"},
		{"POST " + pod + "/eviction", "{}", 201, "create pods shop web eviction"},
		{"GET " + pod, "", 200, ""},
		{"GET " + pod + "/log", "", 101, ""},
		{"PUT " + pod, "{}", 403, ""},
		{"PATCH " + pod + "?dryRun=All", "{}", 200, ""},
		{"DELETE " + pod, `{"dryRun":["All"]}`, 200, ""},
		{"DELETE " + pod, "k8s\x00" + string(protobuf), 200, ""},
		{"POST " + pod + "/eviction", `{"deleteOptions":{"dryRun":["All"]}}`, 201, ""},
		{"POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", "{}", 201, ""},
		{"POST /apis/authentication.k8s.io/v1/tokenreviews", "{}", 201, ""},
	} {
		method, target, _ := strings.Cut(test.request, " ")
		r := httptest.NewRequestWithContext(t.Context(), method, target, strings.NewReader(test.body))
		if test.code == http.StatusSwitchingProtocols {
			r.Header.Set("Connection", "Upgrade")
		}
		request, err := parseRequest(r, r.URL)
		if err != nil {
			t.Fatal(err)
		}
		current := &call{request: request, target: r.URL, options: watchOptions(r, request)}
		if passed, _ := io.ReadAll(r.Body); string(passed) != test.body {
			t.Errorf("%s: the body became %q", test.request, passed)
		}
		got := ""
		if w, wrote := current.write(test.code); wrote {
			got = strings.Join([]string{w.Verb, w.Object.Group, w.Object.Resource, w.Object.Namespace, w.Object.Name, w.Subresource}, " ")
		}
		if got = strings.Join(strings.Fields(got), " "); got != test.want {
			t.Errorf("%s %q, answered %d: got %q, want %q", test.request, test.body, test.code, got, test.want)
		}
	}
}
