package evaluate

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render/appspec"
)

func TestOnlyANumberThatAnOldAgentWouldMisreadRaisesTheLevel(t *testing.T) {
	native := func(value string) string { return standalone("x", "a", showing(value)) }
	argo := func(helm string) string {
		return "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: x}\nspec: {project: default, destination: {name: a}, " +
			"source: {repoURL: 'https://git.example.test/fleet.git', path: web, helm: " + helm + "}}\n"
	}
	for _, one := range []struct {
		document, value string
		numbers         appspec.Numbers
	}{
		{native("[3, 1000000, 0.5, 1.10, '1.0']"), `[3,1000000,0.5,"1.10","1.0"]`, ""},
		{native("[{ratio: 1.0}]"), `[{"ratio":1.0}]`, appspec.NumbersAsWritten},
		{argo("{valuesObject: {v: [999999, 1.0, 1.10, '1.0']}}"), `[999999,1,1.1,"1.0"]`, ""},
		{argo("{valuesObject: {v: 1000000}}"), "1000000", appspec.NumbersAsFloats},
		{argo("{values: 'v: 0.00001'}"), "0.00001", appspec.NumbersAsFloats},
	} {
		// The neighbour has the same files, and must not get the mark.
		result := evaluateWith(t, New(), repo(files{
			"hubward.yaml": "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec: {repoURLs: ['https://git.example.test/fleet.git']}\n",
			setFile:        one.document + strings.NewReplacer("name: x", "name: z", "1.0}", "1}", "1000000", "1", "0.00001", "1").Replace(one.document),
		}), scenario{})
		apps := result.Clusters["a"].Apps
		if len(apps) != 2 {
			t.Fatalf("%s: %v", one.document, result.Problems)
		}
		spec := decode(t, apps[0])
		value := values.JSON(spec.App.Spec.Source.Helm.ValuesObject["v"])
		if value != one.value || spec.Sources[0].Numbers != one.numbers || (apps[0].Level == 2) != (one.numbers != "") || apps[1].Level != 1 {
			t.Errorf("%s: got %s, %q and the levels %d and %d", one.document, value, spec.Sources[0].Numbers, apps[0].Level, apps[1].Level)
		}
	}
}
