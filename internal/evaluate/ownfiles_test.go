package evaluate

import (
	"os"
	"testing"
)

func TestCiphertextIsNeverAValue(t *testing.T) {
	const encrypted = "a: {password: 'ENC[AES256_GCM,data:AA,type:str]'}\nsops:\n  mac: ENC[AES256_GCM,data:AA,type:str]\n"
	const refused = "error secret.yaml … encrypted with SOPS"
	runScenarios(t, map[string]scenario{
		"a layer": {
			files: files{"secret.yaml": encrypted, "appsets/web.yaml": appSet("list: {elements: [{cluster: a}]}", "x", plain, "layers: [secret.yaml]")},
			want:  list("hold app x on a"), problems: list(refused),
		},
		"a generator's file": {
			files: files{"secret.yaml": encrypted, "appsets/web.yaml": appSet("git: {files: [{path: secret.yaml}]}", "x", plain)},
			want:  list("hold set web"), problems: list(refused),
		},
		"the map": {files: files{"clusters.yaml": encrypted}, want: list("hold all", "map unknown"), problems: list("error clusters.yaml … encrypted with SOPS")},
	})
}

func TestAnEphemeralAppDoesNotGetThePlatformsKeys(t *testing.T) {
	encrypted, err := os.ReadFile("../../examples/teams/teams/payments/api/gateway.sops.yaml")
	if err != nil {
		t.Fatal(err)
	}
	set := appSet("list: {elements: [{cluster: a}]}", "x", "destination: {namespace: x}, source: {path: branch}", "ephemeral: true")
	runScenarios(t, map[string]scenario{"with no Project": {
		files: files{"branch/copied.yaml": string(encrypted), "appsets/web.yaml": set},
		want:  list("hold app x on a"), problems: list("error appsets/web.yaml … must name a Project"),
	}})
}

func TestAPermitKeepsAKustomizationToItsOwnFiles(t *testing.T) {
	scenarios := map[string]scenario{}
	for _, setting := range []string{"permit: {namespaces: [prod]}", "ephemeral: true"} {
		scenarios[setting] = scenario{
			files: files{
				"other.env": "a=b\n", "team/kustomization.yaml": "configMapGenerator: [{name: copy, envs: [../other.env]}]\n",
				"appsets/web.yaml": appSet("list: {elements: [{cluster: a}]}", "x", "source: {path: team}", setting),
			},
			want: list("hold app x on a"), problems: list("error team/kustomization.yaml … other.env"),
		}
	}
	runScenarios(t, scenarios)
}

func TestAnOptionalLayerIsNotSkippedForItsCase(t *testing.T) {
	runScenarios(t, map[string]scenario{"a key in its path": {
		files: files{
			"envs/prod.yaml":   "a: b\n",
			"appsets/web.yaml": appSet("list: {elements: [{cluster: a, env: Prod}]}", "x", plain, "layers: [{path: 'envs/{{env}}.yaml', optional: true}]"),
		},
		want: list("hold app x on a"), problems: list("error … envs/Prod.yaml does not exist, but envs/prod.yaml does"),
	}})
}
