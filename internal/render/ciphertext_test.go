package render_test

import (
	"strings"
	"testing"
)

func TestPastedCiphertextFailsOnlyInASecret(t *testing.T) {
	const (
		value  = "ENC[AES256_GCM,data:RKxK8/Wo3w==,iv:sUuAImuHyhoO1fOY,tag:vnCMSzw0iskA,type:str]"
		secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
		plain  = "-- a/s.yaml --\n"
		chart  = "-- a/Chart.yaml --\n{apiVersion: v2, name: a, version: 1.0.0}\n-- a/values.yaml --\npassword: " + value + "\n-- a/templates/s.yaml --\n"
	)
	for files, field := range map[string]string{
		plain + secret + "stringData:\n  password: " + value:                                                          "stringData.password",
		plain + secret + "data:\n  password: " + value:                                                                "data.password",
		plain + secret + "stringData:\n  password: |\n    " + value:                                                   "stringData.password",
		chart + secret + "data:\n  password: {{ .Values.password | b64enc }}":                                         "data.password",
		"-- a/kustomization.yaml --\nsecretGenerator: [{name: db, envs: [e]}]\n-- a/e --\npassword=" + value:          "data.password",
		plain + secret + "stringData:\n  note: it looks like " + value:                                                "",
		plain + "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: db}\ndata:\n  example: " + value:                   "",
		chart + "apiVersion: a.test/v1\nkind: SopsSecret\nmetadata: {name: db}\ndata:\n  key: {{ .Values.password }}": "",
	} {
		_, err := isolated.App(t.Context(), request(t, files+"\n", "[{path: a}]"))
		if field == "" && err != nil || field != "" && (err == nil || !strings.Contains(err.Error(), field+" is encrypted with SOPS") || !strings.Contains(err.Error(), "db")) {
			t.Errorf("%s\ngot %v, want a fault in %q", files, err, field)
		}
	}
}
