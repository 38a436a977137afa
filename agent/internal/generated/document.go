package generated

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

// Object is an object of a release. A Secret's stringData has been folded into its data.
type Object struct {
	*unstructured.Unstructured
	Hook bool
}

// Key returns the object's identity, with a hook's generateName for a name.
func (o Object) Key() manifest.Key {
	key := manifest.KeyOf(o.Unstructured)
	key.Name = cmp.Or(key.Name, o.GetGenerateName())
	return key
}

func (o Object) holdsData() bool {
	return o.GetAPIVersion() == "v1" && (o.GetKind() == "Secret" || o.GetKind() == "ConfigMap")
}

func objectsOf(result *render.Result) []Object {
	objects := make([]Object, 0, len(result.Objects)+len(result.Hooks))
	for _, object := range result.Objects {
		objects = append(objects, Object{Unstructured: object})
	}
	for _, hook := range result.Hooks {
		objects = append(objects, Object{hook.Object, true})
	}
	return objects
}

const (
	namePath = "/metadata/name"
	// A path that ends in one of these is another view of a field: its text as it is encoded, or the base64 in it decoded.
	encodedView, decodedView = "\x01", "\x02"
	// deepestEncoding is how often base64 within base64 is decoded.
	deepestEncoding = 3
)

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{10,}={0,2}`)

// fields returns the object's texts by path. The scalars of a list are the lines of one.
func (o Object) fields() map[string]string {
	fields := map[string]string{}
	o.edit(func(path, text string) string {
		if before, isList := fields[path]; isList {
			fields[path] = before + "\n" + text
		} else {
			fields[path] = text
		}
		return text
	})
	return fields
}

// views returns the fields, and each in every other encoding in which a value may show.
func (o Object) views() map[string]string {
	views := map[string]string{}
	for path, text := range o.fields() {
		if views[path] = text; o.isEncoded(path) {
			views[path+encodedView] = base64.StdEncoding.EncodeToString([]byte(text))
		}
		for range deepestEncoding {
			if path, text = path+decodedView, decodeRuns(text); text == "" {
				break
			}
			views[path] = text
		}
	}
	return views
}

func decodeRuns(text string) string {
	var lines []string
	for _, run := range base64Run.FindAllString(text, -1) {
		if decoded, err := base64.StdEncoding.DecodeString(run); err == nil && utf8.Valid(decoded) {
			lines = append(lines, string(decoded))
		}
	}
	return strings.Join(lines, "\n")
}

func (o Object) isEncoded(path string) bool {
	return o.holdsData() && (strings.HasPrefix(path, "/binaryData/") || o.GetKind() == "Secret" && strings.HasPrefix(path, "/data/"))
}

// edit replaces each string by what change makes of it. Numbers are only shown to it.
func (o Object) edit(change func(path, text string) string) {
	walk(o.Object, "", func(path, text string) string {
		if !o.isEncoded(path) {
			return change(path, text)
		}
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return change(path, text)
		}
		if changed := change(path, string(decoded)); changed != string(decoded) {
			return base64.StdEncoding.EncodeToString([]byte(changed))
		}
		return text
	})
}

// walk writes only what changes.
func walk(value any, path string, change func(path, text string) string) (replacement string, changed bool) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if text, changed := walk(member, path+"/"+name, change); changed {
				value[name] = text
			}
		}
	case []any:
		for i, item := range value {
			if text, changed := walk(item, path+step(item, i), change); changed {
				value[i] = text
			}
		}
	case string:
		replacement = change(path, value)
		return replacement, replacement != value
	case int64, float64:
		change(path, fmt.Sprint(value))
	}
	return "", false
}

// step names an item of a list so that it outlasts the insertion of another.
func step(item any, index int) string {
	members, isMap := item.(map[string]any)
	if !isMap {
		return ""
	} else if name, named := members["name"].(string); named {
		return "/" + name
	}
	return "/" + strconv.Itoa(index)
}

// role is what a field means for a value in it. Of a value's several, the highest decides.
type role int

const (
	// inPassing is for labels, annotations and what hooks other than Secrets and ConfigMaps have.
	inPassing role = iota
	inChecksum
	inSpec
	inConfigMap
	inName
	inSecret
)

var (
	metadataPath = regexp.MustCompile(`/metadata/|[aA]nnotations/`)
	// restartVariable is an environment variable that does the job of a pod annotation.
	restartVariable = regexp.MustCompile(`(?i)/env/[^/]*(roll_?me|rollout|restart|redeploy)[^/]*/value$`)
	checksumName    = regexp.MustCompile(`(?i)sum|hash|sha|digest|secret|config|cert|tls|cred|password|token`)
)

func (o Object) roleOf(path string) role {
	metadata := metadataPath.FindAllStringIndex(path, -1)
	switch {
	case strings.HasPrefix(path, namePath) && !strings.HasPrefix(path, "/metadata/namespace"):
		return inName
	case o.holdsData() && !strings.HasPrefix(path, "/metadata/"):
		if o.GetKind() == "Secret" {
			return inSecret
		}
		return inConfigMap
	case o.Hook, restartVariable.MatchString(path):
		return inPassing
	case metadata != nil && checksumName.MatchString(path[metadata[len(metadata)-1][1]:]), strings.Contains(strings.ToLower(path), "checksum"):
		return inChecksum
	case metadata != nil:
		return inPassing
	}
	return inSpec
}
