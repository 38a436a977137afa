package main

import (
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ownAPIs returns the flags that tell helm template of the APIs which helm install would have made from crds/.
func (c chart) ownAPIs() (args []string) {
	loaded, err := loader.LoadDir(c.path(""))
	if err != nil {
		return nil
	}
	for _, file := range loaded.CRDObjects() {
		var definitions rendering
		if definitions.read(file.File.Data) != nil {
			return nil
		}
		for _, definition := range definitions.objects {
			group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
			for _, version := range servedVersions(definition) {
				args = append(args, "--api-versions", group+"/"+version, "--api-versions", group+"/"+version+"/"+kind)
			}
		}
	}
	return args
}

func servedVersions(definition *unstructured.Unstructured) (served []string) {
	if only, found, _ := unstructured.NestedString(definition.Object, "spec", "version"); found {
		served = append(served, only)
	}
	versions, _, _ := unstructured.NestedSlice(definition.Object, "spec", "versions")
	for _, version := range versions {
		members, _ := version.(map[string]any)
		if name, _ := members["name"].(string); members["served"] == true {
			served = append(served, name)
		}
	}
	return served
}
