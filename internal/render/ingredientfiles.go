package render

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/bundle"
)

// sopsKey holds what SOPS rewrites with every edit. The values that an edit leaves alone keep their ciphertext.
const sopsKey = "sops"

// addFile adds a file by its objects and their fields, by its keys, or else as a whole. Objects are named with where.
func (in *ingredients) addFile(file bundle.File, where string) {
	section, encrypted := "file "+file.Name, sops.Encrypted(manifest.UTF8(file.Data))
	documents, structured := documentsIn(file, encrypted || where == "")
	switch extension := path.Ext(file.Name); {
	case structured:
		for i, fields := range documents {
			if encrypted {
				delete(fields, sopsKey)
			}
			name := section
			if key := manifest.KeyOf(&unstructured.Unstructured{Object: fields}); isPlainName(key.Kind) && isPlainName(key.Name) && !sops.EncryptedValue([]byte(key.Namespace)) {
				name = key.String() + where
			} else if i > 0 {
				name = fmt.Sprintf("%s, document %d", section, i+1)
			}
			in.meant[name] = fields
		}
	case encrypted || extension == ".env" || extension == ".properties":
		in.meant[section] = settingsIn(file.Data, encrypted)
	default:
		in.meant[section] = withoutComments(file.Data)
	}
}

func isPlainName(name string) bool { return name != "" && !sops.EncryptedValue([]byte(name)) }

// documentsIn returns the maps of a YAML or JSON file, and the items of its lists, if it has nothing else.
func documentsIn(file bundle.File, whateverItsName bool) (maps []map[string]any, structured bool) {
	if !whateverItsName && !document.IsDocument(file.Name) && path.Base(file.Name) != "Kustomization" {
		return nil, false
	}
	documents, err := manifest.Documents(file.Name, file.Data)
	for _, one := range documents {
		members, isList := one.Content.([]any)
		if fields, _ := one.Content.(map[string]any); strings.HasSuffix(values.Text(fields["kind"]), "List") {
			members, isList = fields["items"].([]any)
		}
		if !isList {
			members = []any{one.Content}
		}
		for _, member := range members {
			fields, isMap := member.(map[string]any)
			if !isMap {
				return nil, false
			}
			maps = append(maps, fields)
		}
	}
	return maps, err == nil
}

// valuesIn reads a file of values, in which an encrypted value stands for itself.
func valuesIn(file bundle.File) (loaded map[string]any, readable bool) {
	loaded, err := loadValues(file.Name, file.Data)
	if sops.Encrypted(file.Data) {
		delete(loaded, sopsKey)
	}
	return loaded, err == nil
}

var settingName = regexp.MustCompile(`^[\w.-]+$`)

// settingsIn reads lines of KEY=VALUE, perhaps under [headings]. Other lines may be anything, and so are named by nothing.
func settingsIn(data []byte, encrypted bool) map[string]any {
	settings, heading := map[string]any{}, ""
	var others []any
	for line := range strings.Lines(string(manifest.UTF8(data))) {
		line = strings.TrimSpace(line)
		key, value, _ := strings.Cut(line, "=")
		switch key = strings.TrimSpace(key); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[' && settingName.MatchString(strings.Trim(line, "[]")):
			heading = strings.Trim(line, "[]") + "."
		case encrypted && (heading == sopsKey+"." || strings.HasPrefix(key, sopsKey+"_")):
		case strings.Trim(value, "=") != "" && settingName.MatchString(key):
			settings[heading+key] = strings.TrimSpace(value)
		default:
			others = append(others, line)
		}
	}
	if others != nil {
		settings["(other lines)"] = others
	}
	return settings
}

var templateComment = regexp.MustCompile(`(?s)\{\{(?:- )?/\*.*?\*/(?: -)?\}\}`)

// withoutComments names a text less its blank lines, its lines of comment and a template's comments.
func withoutComments(data []byte) string {
	var kept []byte
	for line := range bytes.Lines(templateComment.ReplaceAll(data, nil)) {
		text := bytes.TrimSpace(line)
		isComment := bytes.HasPrefix(text, []byte("#")) && !bytes.HasPrefix(text, []byte("#!")) && !bytes.Contains(text, []byte("{{"))
		if len(text) > 0 && !isComment {
			kept = append(append(kept, bytes.TrimRight(line, "\r\n")...), '\n')
		}
	}
	return digest.Of(kept).String()
}
