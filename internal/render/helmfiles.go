package render

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"helm.sh/helm/v4/pkg/engine"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/bundle"
)

// withheldMark starts the content of a file that the chart has and was not sent. The rest is the error of reading it.
const withheldMark = "\x00hubward withheld: "

// addWithheld gives the chart a file for each that it was not sent: the content, if it is one of the app's own value
// files, and else a mark.
func (c *loadedChart) addWithheld(files bundle.Files) {
	own := slices.Concat(files.In(bundle.AreaValues), files.In(bundle.AreaParameter))
	for _, file := range files.In(bundle.AreaWithheld) {
		inRepo := c.repoPath(file.Name)
		if at := slices.IndexFunc(own, func(other bundle.File) bool { return other.Name == inRepo }); at >= 0 && !sops.Encrypted(manifest.UTF8(own[at].Data)) {
			file.Data = bytes.TrimPrefix(own[at].Data, []byte("\uFEFF"))
		} else {
			file.Data, c.lacksFiles = []byte(withheldMark+inRepo+" "+string(file.Data)), true
		}
		c.files = append(c.files, file)
	}
}

// guardFiles replaces Helm's .Files, which reads a file that it lacks as empty, in the scope of a chart and of its subcharts.
func (c *loadedChart) guardFiles(scope map[string]any) {
	helms := reflect.ValueOf(scope["Files"])
	if !helms.IsValid() || helms.Type().PkgPath() != reflect.TypeFor[engine.Engine]().PkgPath() || c.reads.All() && !c.lacksFiles {
		return
	}
	files, _ := reflect.TypeAssert[guardedFiles[[]byte]](helms.Convert(reflect.TypeFor[guardedFiles[[]byte]]()))
	if c.reads.All() {
		// Such a chart may also take .Files as a map, and so pass by its methods.
		marked := make(guardedFiles[guardedContent], len(files))
		for name, data := range files {
			marked[name] = data
		}
		scope["Files"] = marked
	} else {
		scope["Files"] = someFiles(func() (guardedFiles[[]byte], *bundle.Reads) { return files, c.reads })
	}
	subcharts, _ := scope["Subcharts"].(map[string]any)
	for _, subchart := range subcharts {
		inner, _ := subchart.(map[string]any)
		c.guardFiles(inner)
	}
}

func refuseWithheld(data []byte) error {
	if reason, withheld := bytes.CutPrefix(data, []byte(withheldMark)); withheld {
		return errors.New(string(reason))
	}
	return nil
}

// guardedFiles has the methods of Helm's .Files. These fail for a marked file.
type guardedFiles[Content ~[]byte] map[string]Content

func (f guardedFiles[_]) GetBytes(name string) ([]byte, error) {
	if err := refuseWithheld(f[name]); err != nil {
		return nil, err
	}
	if f[name] == nil {
		return []byte{}, nil
	}
	return f[name], nil
}

func (f guardedFiles[_]) Get(name string) (string, error) {
	data, err := f.GetBytes(name)
	return string(data), err
}

func (f guardedFiles[_]) Lines(name string) ([]string, error) {
	text, err := f.Get(name)
	if text == "" {
		return []string{}, err
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n"), nil
}

func (f guardedFiles[_]) Glob(pattern string) (guardedFiles[[]byte], error) {
	// Helm takes a broken glob to match everything.
	compiled, broken := glob.Compile(pattern, '/')
	found := guardedFiles[[]byte]{}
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

func (f guardedFiles[_]) AsConfig() (string, error) {
	return f.asYAML(func(data []byte) string { return string(data) })
}

func (f guardedFiles[_]) AsSecrets() (string, error) {
	return f.asYAML(base64.StdEncoding.EncodeToString)
}

func (f guardedFiles[_]) asYAML(encode func([]byte) string) (string, error) {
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

// guardedContent prints and encodes as its bytes do. For a mark it panics, which a template turns into its error:
// toString can return none, and toYaml would drop it.
type guardedContent []byte

func (c guardedContent) bytes() []byte {
	if err := refuseWithheld(c); err != nil {
		panic(err)
	}
	return c
}

func (c guardedContent) String() string               { return string(c.bytes()) }
func (c guardedContent) MarshalJSON() ([]byte, error) { return json.Marshal(c.bytes()) }
func (c guardedContent) MarshalYAML() (any, error)    { return c.bytes(), nil }

func (c guardedContent) Format(state fmt.State, verb rune) {
	if err := refuseWithheld(c); err != nil {
		panic(unprintable{err})
	}
	_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), []byte(c))
}

// unprintable gets a panic past package fmt, which prints the first one in place of the value and passes on a second.
type unprintable struct{ cause error }

func (u unprintable) Format(fmt.State, rune) { panic(u.cause) }

// someFiles is .Files for a chart that was sent only the files that its texts name. A template can still come from
// elsewhere, such as lookup or b64dec, and then its read fails, since the chart may have that file. It is a function so
// that deepCopy and merge keep it whole, and index and range refuse it.
type someFiles func() (guardedFiles[[]byte], *bundle.Reads)

func notSent(method, name string) error {
	return fmt.Errorf("the chart's files were packed without %q, which no template or value names: add {{/* .Files.%s %[1]q */}} to a template", name, method)
}

func (f someFiles) with(name string) (guardedFiles[[]byte], error) {
	files, reads := f()
	if _, sent := files[name]; !sent && !reads.Covers(name) {
		return nil, notSent("Get", name)
	}
	return files, nil
}

func (f someFiles) GetBytes(name string) ([]byte, error) {
	files, err := f.with(name)
	if err != nil {
		return nil, err
	}
	return files.GetBytes(name)
}

func (f someFiles) Get(name string) (string, error) {
	data, err := f.GetBytes(name)
	return string(data), err
}

func (f someFiles) Lines(name string) ([]string, error) {
	files, err := f.with(name)
	if err != nil {
		return nil, err
	}
	return files.Lines(name)
}

func (f someFiles) Glob(pattern string) (guardedFiles[[]byte], error) {
	files, reads := f()
	if !reads.CoversGlob(pattern) {
		return nil, notSent("Glob", pattern)
	}
	return files.Glob(pattern)
}

func (someFiles) AsConfig() (string, error)  { return "", notSent("Glob", "**") }
func (someFiles) AsSecrets() (string, error) { return "", notSent("Glob", "**") }

// MarshalJSON and MarshalYAML serve charts that copy their whole scope by encoding it.
func (f someFiles) MarshalJSON() ([]byte, error) {
	files, _ := f()
	return json.Marshal(files)
}

func (f someFiles) MarshalYAML() (any, error) {
	files, _ := f()
	return files, nil
}

// Format keeps a function's address out of a printed scope.
func (f someFiles) Format(state fmt.State, verb rune) {
	files, _ := f()
	_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), files)
}
