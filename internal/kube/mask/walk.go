package mask

import (
	"fmt"
	"strings"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// secrecy is what is known of a value from the keys above it.
type secrecy int

const (
	// named is text that names something. Only its form can make it secret.
	named secrecy = iota
	plain
	// likely is under a key such as "credentials", where a member such as secretName is still harmless.
	likely
	certain
)

// slotStep parts the keys of a slot, which says where a secret is in a way that outlasts changes around it.
const slotStep = "\x00"

// walker copies a decoded document with its secrets replaced.
type walker struct {
	// hide gives what stands in for a secret.
	hide func(slot, secret string) string
	// known, if set, are hidden wherever they occur.
	known *Secrets
	// whole has further slots that are secret.
	whole map[string]bool
	// wary takes any suspect key for a secret's, and hides the whole of a text that has a secret's form in it.
	wary bool
	// byKeyAlone judges the data of a Secret as it does any other.
	byKeyAlone bool
}

func collect(document any, level secrecy, add func(secret string)) {
	w := walker{hide: func(_, secret string) string { add(secret); return "" }}
	w.walk(document, "", level)
}

func (w *walker) walk(value any, slot string, level secrecy) any {
	if w.whole[slot] {
		level = certain
	}
	switch value := value.(type) {
	case nil, bool:
		return value
	case string:
		return w.text(value, slot, level)
	case []any:
		return w.items(value, slot, level)
	case map[string]any:
		return w.members(value, slot, level)
	case v1alpha1.Values:
		return w.members(value, slot, level)
	}
	if level >= likely {
		return w.hide(slot, fmt.Sprint(value))
	}
	return value
}

func (w *walker) items(list []any, slot string, level secrecy) []any {
	items := make([]any, len(list))
	for i, item := range list {
		members, _ := item.(map[string]any)
		name, _ := members["name"].(string)
		itemLevel := level
		if text, _ := item.(string); i > 0 && isSecretFlag(list[i-1]) && !strings.HasPrefix(text, "--") {
			name, itemLevel = fmt.Sprint(list[i-1]), max(level, likely)
		}
		items[i] = w.walk(item, slot+slotStep+name, itemLevel)
	}
	return items
}

func (w *walker) members(parent map[string]any, slot string, level secrecy) map[string]any {
	members := make(map[string]any, len(parent))
	for key, member := range parent {
		// A schema describes fields such as "password", and holds none.
		if members[key] = member; key != "openAPIV3Schema" || level >= likely {
			its := w.judge(parent, key, level)
			if isCredentialAt(slot, key) && !namesKey(parent, key) {
				its = max(its, likely)
			}
			members[key] = w.walk(member, slot+slotStep+key, its)
		}
	}
	return members
}

func (w *walker) judge(parent map[string]any, key string, above secrecy) secrecy {
	holdsData := key == "stringData" || key == "literals" || key == "data" && parent["kind"] == "Secret"
	switch {
	case above == certain, holdsData && !w.byKeyAlone, w.wary && isLabelled(parent, key, IsSecretKey):
		return certain
	case namesKey(parent, key):
		return named
	case isLabelled(parent, key, isCredential):
		return likely
	}
	words := wordsOf(key)
	if _, last := lastTwo(words); names.Has(last) {
		return named
	} else if above == likely && !describes(words) {
		return likely
	}
	return plain
}

// isCredentialAt reports whether a common key holds a secret where it is, as in api.key and Docker's auths.HOST.auth.
func isCredentialAt(slot, key string) bool {
	if key != "key" && key != "auth" {
		return false
	}
	step := max(strings.LastIndex(slot, slotStep), 0)
	if key == "auth" {
		return strings.HasSuffix(slot[:step], slotStep+"auths")
	}
	_, last := lastTwo(wordsOf(slot[step:]))
	return keyKinds.Has(last) && last != "secret"
}

// isLabelled tests a member's key. A variable, a parameter or a patch has its key beside its "value".
func isLabelled(parent map[string]any, key string, test func(string) bool) bool {
	if key == "value" {
		for _, sibling := range []string{"name", "key", "path"} {
			if label, isText := parent[sibling].(string); isText && test(label) {
				return true
			}
		}
	}
	return test(key)
}

// namesKey reports whether a member names an entry of a Secret, in a reference to one or in an ExternalSecret.
func namesKey(parent map[string]any, key string) bool {
	return key == "key" && (parent["name"] != nil || parent["secretName"] != nil || parent["path"] != nil) ||
		key == "secretKey" && parent["remoteRef"] != nil
}

func (w *walker) text(text, slot string, level secrecy) string {
	if text != "" && level == certain || level == likely && !isHarmless(text) {
		return w.hide(slot, text)
	}
	found := findInText(text, true)
	if strings.Contains(slot, "pgpass") || strings.Contains(slot, "PGPASS") {
		found = append(found, findInPgpass(text)...)
	}
	if w.wary && w.known != nil && (len(found) > 0 || suspectText.MatchString(text)) {
		return w.hide(slot, text)
	}
	if w.known != nil && (level != named || w.wary) {
		found = append(found, w.known.find(text)...)
	}
	return replace(text, found, func(one span) string { return w.hide(slot+slotStep+one.key, text[one.start:one.end]) })
}
