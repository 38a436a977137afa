package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/hubward/hubward/internal/data/values"
)

func setOf(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// fromSprig names what is taken from sprig as it is. It is a list of what is allowed, so that no later version
// can bring in a function that reads the clock, the host or a random source.
var fromSprig = setOf(`
	abbrev abbrevboth trunc trim upper lower title untitle substr trimall trimAll trimSuffix trimPrefix nospace initials
	swapcase snakecase camelcase kebabcase wrap contains hasPrefix hasSuffix quote squote cat plural
	sha1sum sha256sum sha512sum adler32sum toString atoi int64 int float64 toDecimal split splitList splitn toStrings
	add1 add sub div mod mul add1f addf subf divf mulf biggest max min maxf minf ceil floor round sortAlpha
	all any compact mustCompact toJson toPrettyJson toRawJson mustToJson mustToPrettyJson mustToRawJson ternary
	deepCopy mustDeepCopy typeOf typeIs typeIsLike kindOf kindIs base dir clean ext isAbs
	b64enc b64dec b32enc b32dec tuple list dict get set unset hasKey pluck pick omit
	append push mustAppend mustPush prepend mustPrepend
	first mustFirst rest mustRest last mustLast initial mustInitial reverse mustReverse
	slice mustSlice concat dig chunk mustChunk duration decryptAES semver semverCompare fail
	regexMatch mustRegexMatch regexFindAll mustRegexFindAll regexFind mustRegexFind
	regexSplit mustRegexSplit regexQuoteMeta urlParse urlJoin`)

var (
	builtin  = setOf("and or not len index")
	mutating = setOf("sortAlpha set unset merge mergeOverwrite mustMerge mustMergeOverwrite")
	// takingFloats would take a decimal, as a row holds it, for a string or for zero.
	takingFloats = setOf("int int64 add1 add sub div mod mul biggest max min kindOf kindIs typeOf typeIs typeIsLike")
	// growing functions can return more than they were given, so a loop could double a value without printing it.
	growing = setOf(`print printf println cat quote squote html js urlquery b64enc b32enc regexQuoteMeta
		toJson toPrettyJson toRawJson mustToJson mustToPrettyJson mustToRawJson toYaml toString
		tuple list dict set concat append push mustAppend mustPush prepend mustPrepend
		merge mergeOverwrite mustMerge mustMergeOverwrite`)
)

var pureFunctions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	functions := template.FuncMap{
		"default": orDefault, "coalesce": coalesce, "empty": isEmpty, "keys": sortedKeys, "values": sortedValues,
		"normalize": values.Normalize, "slugify": slugify,
		"toYaml": ToYAML, "fromYaml": fromYAML, "fromYamlArray": fromYAMLArray, "fromJson": fromJSON, "mustFromJson": fromJSON,
		"repeat": repeat, "indent": indent, "nindent": nindent, "replace": replace, "until": until, "untilStep": untilStep, "seq": seq,
		"join": join, "wrapWith": wrapWith(all["wrapWith"]),
		"regexReplaceAll": regexReplace, "mustRegexReplaceAll": regexReplace,
		"regexReplaceAllLiteral": regexReplaceLiteral, "mustRegexReplaceAllLiteral": regexReplaceLiteral,
		"eq": equal, "ne": unequal, "lt": ordered(-1), "le": ordered(-1, 0), "gt": ordered(1), "ge": ordered(0, 1),
		"has": has, "mustHas": has, "without": without, "mustWithout": without, "uniq": uniq, "mustUniq": uniq,
		"deepEqual": deepEqual, "printf": printf,
		"merge": merging(all["mustMerge"], false), "mergeOverwrite": merging(all["mustMergeOverwrite"], false),
		"mustMerge": merging(all["mustMerge"], true), "mustMergeOverwrite": merging(all["mustMergeOverwrite"], true),
		// These are Go's own, named here so that they are metered.
		"print": fmt.Sprint, "println": fmt.Sprintln, "html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	}
	for name := range fromSprig {
		functions[name] = all[name]
	}
	for name := range takingFloats {
		functions[name] = withFloats(functions[name])
	}
	for name, function := range functions {
		functions[name] = acceptScalars(function)
	}
	return functions
})

// Functions returns the functions that templates may call, for a dialect that runs Go's templates in its own way.
func Functions() template.FuncMap { return maps.Clone(pureFunctions()) }

func unknownFunction(name string) error {
	if _, impure := sprig.TxtFuncMap()[name]; impure {
		return fmt.Errorf("function %q is not allowed: a template may not depend on the clock, randomness, the host or the network; "+
			"in an expression, a key is written .%s", name, name)
	}
	if nearest, likely := values.Nearest(name, maps.Keys(pureFunctions())); likely {
		return fmt.Errorf("unknown function %q; did you mean %q, or the key .%s?", name, nearest, name)
	}
	return fmt.Errorf("unknown function %q; in an expression, a key is written .%s", name, name)
}

func isEmpty(value any) bool {
	if _, isMissing := value.(*missingKeyError); isMissing {
		return true
	}
	truth, _ := template.IsTrue(value)
	return !truth
}

func orDefault(fallback any, given ...any) any {
	if len(given) == 0 || isEmpty(given[0]) {
		return fallback
	}
	return given[0]
}

// coalesce returns the first value that is not empty, or else the last, so that a missing key is still reported.
func coalesce(candidates ...any) (chosen any) {
	for _, chosen = range candidates {
		if !isEmpty(chosen) {
			break
		}
	}
	return chosen
}

// Sprig gives keys and values in the map's own order, which is random.
func sortedKeys(from ...values.Map) []string {
	keys := []string{}
	for _, members := range from {
		keys = append(keys, slices.Sorted(maps.Keys(members))...)
	}
	return keys
}

func sortedValues(from values.Map) []any {
	members := make([]any, 0, len(from))
	for _, key := range sortedKeys(from) {
		members = append(members, from[key])
	}
	return members
}
