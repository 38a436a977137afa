package evaluate

import "testing"

func TestAnOverrideThatMissesItsClusterHoldsIt(t *testing.T) {
	overriding := func(override string, want []string, problems ...string) scenario {
		return scenario{want: want, problems: problems, files: files{
			setFile:        appSet("clusters: {}", "web", plain),
			"hubward.yaml": config("clusterMap: [base.yaml, more.yaml, {path: over.yaml, overrideOnly: true}, later.yaml]"),
			"base.yaml":    "east-1: {env: test, db: {size: 1}}\neast-2: {}\neast-9: {}\n", "more.yaml": "east-9: null\n", "later.yaml": "north: {}\n",
			"over.yaml": override,
		}}
	}
	all := list("east-1/web", "east-2/web", "north/web")
	firstHeld := list("hold all on east-1", "east-2/web", "north/web")
	runScenarios(t, map[string]scenario{
		"a swap":            overriding("east-2: {}\neats-1: {}\n", firstHeld, `error over.yaml:2 … "eats-1" … did you mean "east-1"`),
		"case and spaces":   overriding(`"East_1 ": {}`, firstHeld, `error over.yaml:1 … did you mean "east-1"`),
		"a removal":         overriding("eats-1: null\n", firstHeld, `error … "east-1"`),
		"the one left over": overriding("east-2: {}\neast-l: {}\n", firstHeld, `error … "east-1"`),
		"two as near":       overriding("east-l: {}\n", list("hold all on east-1", "hold all on east-2", "north/web"), `error … "east-1"`, `error … "east-2"`),
		"already written":   overriding("east-1: {}\neats-1: {}\n", all, `error over.yaml:2 … did you mean "east-1"`),
		"near none":         overriding("retired-9: {}\n", all, `warning over.yaml:1 … "retired-9" … skipped`),
		"removed with null": overriding("east-9: {}\n", all, `warning over.yaml:1 … "east-9" … skipped`),
		"in a later file":   overriding("north: {}\n", list("east-1/web", "east-2/web", "hold all on north"), "error over.yaml:1 … later"),
		"a key's case":      overriding("east-1:\n  db:\n    Size: 2\n", firstHeld, `error over.yaml:3 … "Size" … did you mean "size"`),
		"both keys":         overriding("east-1: {env: test, ENV: x}\n", all),
		"a misspelt key":    overriding("east-1: {evn: x}\n", all, `warning over.yaml:1 … east-1 … "evn" … did you mean "env"`),
		"a nested one":      overriding("east-1: {db: {szie: 2}}\n", all, `warning over.yaml:1 … "db.szie" … did you mean "db.size"`),
		"a new key":         overriding("east-1: {zone: x}\n", all),
		"an unindented key": overriding("east-1:\nwave: early\n", firstHeld, `error over.yaml:2 … "wave" … key of east-1, indent it`),
		"an unindented map": overriding("east-1:\n  env: x\ndb: {size: 2}\n", firstHeld, `error over.yaml:3 … "db" … indent it`),
		"under no cluster":  overriding("wave: early\n", all, `error over.yaml:1 … "wave" … not a map of keys`),
		"a near key that another cluster has": {
			files: files{
				setFile: appSet("clusters: {}", "web", plain), "hubward.yaml": config("clusterMap: [clusters.yaml, {path: over.yaml, overrideOnly: true}]"),
				"clusters.yaml": "a: {zone: x}\nb: {zones: y}\n", "over.yaml": "a: {zones: y}\n",
			},
			want: list("a/web", "b/web"),
		},
		"an unindented key in a full file": {
			files: files{setFile: appSet("clusters: {}", "web", plain), "clusters.yaml": "a:\nenv: prod\n"},
			want:  list("hold all on a", "hold all on env"), problems: list("error clusters.yaml:2", "error clusters.yaml:2"),
		},
		"an invalid name in a full file": {
			files: files{setFile: appSet("clusters: {}", "web", plain), "clusters.json": `{"east": {}}`, "clusters.yaml": "East: {env: prod}\n"},
			want:  list("hold all on east"), problems: list(`error clusters.yaml:1 … not a valid name … did you mean "east"`),
		},
	})
}

func TestAnOptionalFileIsNotSkippedForItsExtension(t *testing.T) {
	layered := func(layers string) string {
		return appSet("clusters: {}", "web", showing(`"{{values}}"`), "layers: ["+layers+"]")
	}
	const optional = `{path: "{{cluster}}.yaml", optional: true}`
	runScenarios(t, map[string]scenario{
		"of the map": {
			files: files{setFile: showKeys, "clusters.json": `{"a": {}}`, "clusters.yaml": "absent", "clusters.yml": "a: {env: prod}\n"},
			want:  list("hold all", "map unknown"), problems: list("error clusters.yml … must be named clusters.yaml"),
		},
		"the config": {
			files: files{setFile: showKeys, "hubward.YAML": config("")},
			want:  list("hold all", "map unknown"), problems: list("error hubward.YAML … must be named hubward.yaml"),
		},
		"a layer": {
			files: files{setFile: layered(optional), "a.YAML": "n: 1\n"},
			want:  list("hold app web on a", "b/web {}"), problems: list("error … a.yaml does not exist, but a.YAML does"),
		},
		"a layer that is listed both ways": {
			files: files{setFile: layered(optional + `, {path: "{{cluster}}.yml", optional: true}`), "a.yml": "n: 1\n"},
			want:  list(`a/web {"n":1}`, "b/web {}"),
		},
	})
}
