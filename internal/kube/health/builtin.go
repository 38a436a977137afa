package health

import (
	"embed"
	"fmt"
	"io/fs"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// builtInFiles are lists of rules, as users write them.
//
//go:embed builtin/*.yaml
var builtInFiles embed.FS

// builtIns compiles none of them: an agent pays only for the kinds that it meets.
var builtIns = sync.OnceValue(func() *Rules {
	sources, err := readBuiltIns()
	if err != nil {
		panic(err)
	}
	rules := &Rules{byKind: make(map[schema.GroupKind]*rule, len(sources))}
	for _, source := range sources {
		rules.byKind[schema.GroupKind{Group: source.Group, Kind: source.Kind}] = newRule("built-in rule for ", source)
	}
	return rules
})

func readBuiltIns() ([]v1alpha1.HealthRule, error) {
	names, err := fs.Glob(builtInFiles, "builtin/*.yaml")
	if err != nil {
		return nil, err
	}
	var all []v1alpha1.HealthRule
	for _, name := range names {
		var some []v1alpha1.HealthRule
		text, err := builtInFiles.ReadFile(name)
		if err == nil {
			err = yaml.Unmarshal(text, &some)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all = append(all, some...)
	}
	return all, nil
}
