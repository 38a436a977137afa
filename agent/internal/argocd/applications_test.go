package argocd

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
)

func TestWhichApplicationManagesAnObject(t *testing.T) {
	const (
		here, away   = "server: https://kubernetes.default.svc", "server: https://prod.example.test"
		lists, other = "{group: apps, kind: Deployment, namespace: shop, name: web}", "{kind: Service, namespace: shop, name: web}"
	)
	tracked, labelled := &apply.ArgoMarks{Application: "shop", ByID: true}, &apply.ArgoMarks{Labels: []string{"web", "shop"}}
	for name, c := range map[string]struct {
		destination, resource string
		marks                 *apply.ArgoMarks
		manages               bool
	}{
		"listed, with no marks":         {here, lists, nil, true},
		"listed for the name":           {"name: in-cluster", lists, nil, true},
		"listed for the long address":   {"server: 'https://kubernetes.default.svc.cluster.local:443'", lists, nil, true},
		"listed for another cluster":    {away, lists, nil, false},
		"tracked, and not listed":       {here, other, tracked, true},
		"tracked under another address": {away, lists, tracked, true},
		"tracked, and not looked at":    {away, "", tracked, true},
		"tracked with its namespace":    {here, other, &apply.ArgoMarks{Application: "argocd_shop", ByID: true}, true},
		"tracked by a namesake":         {away, other, tracked, false},
		"tracked by one that has gone":  {here, other, &apply.ArgoMarks{Application: "old", ByID: true}, false},
		"a custom label, not looked at": {here, "", labelled, true},
		"a label that is no tracking":   {here, other, labelled, false},
	} {
		object := &unstructured.Unstructured{}
		text := "{metadata: {name: shop, namespace: argocd}, spec: {destination: {" + c.destination + "}}, status: {resources: [" + c.resource + "]}}"
		if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
			t.Fatal(err)
		}
		all := NewApplications()
		all.Add(object)
		if got := all.Managing(manifest.Key{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}, c.marks); (got == "argocd/shop") != c.manages {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
