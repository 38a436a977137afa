package main

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

const chartsDir = "../../install/charts"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// schemaPaths returns the dotted path of each value that a schema names, and fails for a map that takes other keys too.
func schemaPaths(t *testing.T, prefix string, schema *jsonschema.Schema) (paths []string) {
	if len(schema.Properties) > 0 && schema.AdditionalProperties != false {
		t.Errorf("%q takes keys that it does not name", prefix)
	}
	for name, member := range schema.Properties {
		paths = append(append(paths, prefix+name), schemaPaths(t, prefix+name+".", member)...)
	}
	return paths
}

// valuePaths is schemaPaths for a chart's defaults. Resources are Kubernetes' to define.
func valuePaths(prefix string, defaults map[string]any) (paths []string) {
	for name, value := range defaults {
		paths = append(paths, prefix+name)
		if members, isMap := value.(map[string]any); isMap && name != "resources" {
			paths = append(paths, valuePaths(prefix+name+".", members)...)
		}
	}
	return paths
}

var (
	directUse = regexp.MustCompile(`\.Values\.([\w.]+)`)
	listedUse = regexp.MustCompile(`range \$key := list (.+) }}\n(?:.*if hasKey .*\n)?.*get \$\.Values\.?(\S*) \$key`)
	alias     = regexp.MustCompile(`{{-? (\$\w+) := (\.Values\.[\w.]+) \| default dict -?}}`)
)

// withoutAliases writes out each variable that stands for a map of values.
func withoutAliases(text string) string {
	for _, match := range alias.FindAllStringSubmatch(text, -1) {
		text = regexp.MustCompile(regexp.QuoteMeta(match[1])+`\b`).ReplaceAllLiteralString(text, "$"+match[2])
	}
	return text
}

// templatePaths returns the values that a chart's templates read, and the maps that hold them.
func templatePaths(dir string) []string {
	used := map[string]bool{}
	for _, name := range must(filepath.Glob(dir + "/templates/*")) {
		text := withoutAliases(string(must(os.ReadFile(name))))
		for _, match := range directUse.FindAllStringSubmatch(text, -1) {
			parent, _, _ := strings.Cut(match[1], ".")
			used[parent], used[match[1]] = true, true
		}
		for _, match := range listedUse.FindAllStringSubmatch(text, -1) {
			for key := range strings.FieldsSeq(match[1]) {
				used[strings.TrimPrefix(match[2]+"."+strings.Trim(key, `"`), ".")] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(used))
}

func TestEachChartsSchemaDefaultsAndTemplatesNameTheSameValues(t *testing.T) {
	for _, chart := range []string{"agent", "principal"} {
		dir := filepath.Join(chartsDir, chart)
		inSchema := schemaPaths(t, "", must(jsonschema.NewCompiler().Compile(dir+"/values.schema.json")))
		// These two are for a parent chart.
		inSchema = slices.DeleteFunc(inSchema, func(path string) bool { return path == "global" || path == "enabled" })
		slices.Sort(inSchema)
		var defaults map[string]any
		if err := yaml.UnmarshalStrict(must(os.ReadFile(dir+"/values.yaml")), &defaults); err != nil {
			t.Fatal(err)
		}
		for where, paths := range map[string][]string{"values.yaml": valuePaths("", defaults), "the templates": templatePaths(dir)} {
			if slices.Sort(paths); !slices.Equal(paths, inSchema) {
				t.Errorf("%s: the schema has\n%v\nand %s\n%v", chart, inSchema, where, paths)
			}
		}
	}
}

func helmTemplate(t *testing.T, dir, given string) (string, error) {
	command := exec.CommandContext(t.Context(), devtool.Helm.Require(t), "template", "hubward", dir, "--values", "-")
	command.Stdin = strings.NewReader(given)
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestHelmRefusesValuesThatTheChartsWouldIgnore(t *testing.T) {
	for _, test := range []struct{ chart, given, want string }{
		{"agent", "rbac: {namespace: [shop]}", "'namespace' not allowed"},
		{"agent", "rbac: {namespaces: null}", "namespaces"},
		{"agent", "rbac: {namespaces: ''}", "want array"},
		{"agent", "rbac:", "rbac"},
		{"agent", "rbac: {proxyGroups: [sre]}", "rbac.proxyGroups needs rbac.namespaces"},
		{"agent", "rbac: {proxyUsers: null}", "rbac.proxyUsers needs rbac.namespaces"},
		{"agent", "rbac: {clusterRules: [{verbs: [get]}]}", "rbac.clusterRules needs rbac.namespaces"},
		{"agent", "rbac: {serviceAccounts: [{namespace: pay, name: deployer}]}", "rbac.serviceAccounts needs rbac.namespaces"},
		{"agent", "rbac: {namespaces: [pay], serviceAccounts: [{namespace: pay}]}", "missing property 'name'"},
		{"principal", "{repo: {url: u}, service: {typ: ClusterIP}}", "'typ' not allowed"},
		{"principal", "{repo: {url: u, branch: stable}}", "'branch' not allowed"},
		{"principal", "{repo: {url: u}, installCRDs: 'false'}", "want boolean"},
	} {
		if output, err := helmTemplate(t, filepath.Join(chartsDir, test.chart), test.given); err == nil || !strings.Contains(output, test.want) {
			t.Errorf("%s with %q: want an error with %q, got %v\n%s", test.chart, test.given, test.want, err, output)
		}
	}
}

func TestTheChartsWorkAsSubcharts(t *testing.T) {
	parent := t.TempDir()
	const chartFile = `{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [
  {name: hubward-agent, version: "*", condition: hubward-agent.enabled}, {name: hubward-principal, version: "*"}]}`
	if err := os.WriteFile(parent+"/Chart.yaml", []byte(chartFile), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(parent+"/charts", os.DirFS(chartsDir)); err != nil {
		t.Fatal(err)
	}
	const rest = "global: {team: a}\nhubward-principal: {repo: {url: u}}\n"
	output, err := helmTemplate(t, parent, rest+"hubward-agent: {enabled: true, runAsUser: null, rbac: {namespaces: [shop]}}")
	if err != nil || !strings.Contains(output, `namespace: "shop"`) || strings.Contains(output, "nonResourceURLs") {
		t.Errorf("no confined agent: %v\n%s", err, output)
	}
	if output, err := helmTemplate(t, parent, rest+"hubward-agent: {rbac: {namespaces: null}}"); err == nil || !strings.Contains(output, "namespaces") {
		t.Errorf("null namespaces: %v\n%s", err, output)
	}
}
