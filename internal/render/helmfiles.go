package render

import (
	"bytes"
	"encoding/base64"
	"errors"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/render/bundle"
)

// withheldMark starts the content of a file that the chart has and was not sent. The rest is the error of reading it.
const withheldMark = "\x00hubward withheld: "

// wholeFiles matches the uses of .Files that call none of its methods, and so could not be made to fail.
var wholeFiles = regexp.MustCompile(`\{\{[^}]*\b(?:index|range(?:[^}]*:=)?)\s+\(?[$\w.]*\.Files[\s)}]`)

// addWithheld gives the chart a file for each that it was not sent: the content, if it is one of the app's own value
// files, and else a mark.
func (c *loadedChart) addWithheld(files bundle.Files) error {
	own := slices.Concat(files.In(bundle.AreaValues), files.In(bundle.AreaParameter))
	sent, reason := c.files, ""
	for _, file := range files.In(bundle.AreaWithheld) {
		inRepo := c.repoPath(file.Name)
		if at := slices.IndexFunc(own, func(other bundle.File) bool { return other.Name == inRepo }); at >= 0 {
			file.Data = own[at].Data
		} else {
			reason = inRepo + " " + string(file.Data)
			file.Data, c.lacksFiles = []byte(withheldMark+reason), true
		}
		c.files = append(c.files, file)
	}
	for _, file := range sent {
		if c.lacksFiles && isTemplate.MatchString(file.Name) && wholeFiles.Match(file.Data) {
			return c.problemf(file.Name, "this takes .Files as a whole, and %s: use .Files.Get or .Files.Glob", reason)
		}
	}
	return nil
}

// guardFiles replaces .Files in the scope of a chart and of its subcharts.
func guardFiles(scope map[string]any) {
	if _, guarded := scope["Files"].(guardedFiles); !guarded {
		if files := reflect.ValueOf(scope["Files"]); files.IsValid() && files.CanConvert(reflect.TypeFor[guardedFiles]()) {
			scope["Files"] = files.Convert(reflect.TypeFor[guardedFiles]()).Interface()
		}
	}
	subcharts, _ := scope["Subcharts"].(map[string]any)
	for _, subchart := range subcharts {
		if inner, isScope := subchart.(map[string]any); isScope {
			guardFiles(inner)
		}
	}
}

// guardedFiles has the methods of Helm's .Files, which reads a file that it lacks as empty. These fail for a marked one.
type guardedFiles map[string][]byte

func (f guardedFiles) GetBytes(name string) ([]byte, error) {
	if reason, withheld := bytes.CutPrefix(f[name], []byte(withheldMark)); withheld {
		return nil, errors.New(string(reason))
	}
	return append([]byte{}, f[name]...), nil
}

func (f guardedFiles) Get(name string) (string, error) {
	data, err := f.GetBytes(name)
	return string(data), err
}

func (f guardedFiles) Lines(name string) ([]string, error) {
	text, err := f.Get(name)
	if text == "" {
		return []string{}, err
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n"), nil
}

func (f guardedFiles) Glob(pattern string) (guardedFiles, error) {
	// Helm takes a broken glob to match everything.
	compiled, broken := glob.Compile(pattern, '/')
	found := guardedFiles{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if broken != nil || compiled.Match(name) {
			var err error
			if found[name], err = f.GetBytes(name); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func (f guardedFiles) AsConfig() (string, error) {
	return f.asYAML(func(data []byte) string { return string(data) })
}

func (f guardedFiles) AsSecrets() (string, error) { return f.asYAML(base64.StdEncoding.EncodeToString) }

func (f guardedFiles) asYAML(encode func([]byte) string) (string, error) {
	encoded := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		data, err := f.GetBytes(name)
		if err != nil {
			return "", err
		}
		encoded[path.Base(name)] = encode(data)
	}
	text, err := yaml.Marshal(encoded)
	return strings.TrimSuffix(string(text), "\n"), err
}
