package sops

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settings are what a file's metadata says, besides its Lock.
type settings struct {
	mac              string
	modified         time.Time
	macOnlyEncrypted bool
	rule             rule
	// wrapped has, for each of the Lock's groups, its share of the data key as encrypted for each recipient.
	wrapped []map[string]string
}

// rule says which values are encrypted.
type rule struct {
	// matches is asked of each key that leads to a value. It is nil where comments decide, which cannot be read without
	// the key: a value's form then tells.
	matches func(key string) bool
	// encrypts says that a match makes a value encrypted, and not plain.
	encrypts bool
}

// flatten names each setting as the dotenv and INI formats do.
func flatten(into map[string]string, name string, from node) {
	const longest = 100
	if len(name) > longest {
		return
	} else if from.shape == shapeScalar && from.value != nil {
		into[name] = spelling(from.value)
	}
	for i, child := range from.children {
		switch {
		case child.isComment():
		case from.shape == shapeList:
			flatten(into, name+"__list_"+strconv.Itoa(i), child)
		case name == "":
			flatten(into, child.key, child)
		default:
			flatten(into, name+"__map_"+child.key, child)
		}
	}
}

func (f *File) readMetadata(block node) (err error) {
	flat := map[string]string{}
	flatten(flat, "", block)
	f.mac, f.macOnlyEncrypted = flat["mac"], strings.EqualFold(flat["mac_only_encrypted"], "true")
	if f.modified, err = time.Parse(time.RFC3339, flat["lastmodified"]); err != nil {
		return errorf(block.line, "the SOPS metadata of this file has no valid lastmodified")
	}
	if f.rule, err = readRule(flat); err != nil {
		return errorf(block.line, "the SOPS metadata of this file has a bad pattern: %v", err)
	}
	f.readKeys(flat)
	return nil
}

func readRule(flat map[string]string) (rule, error) {
	if flat["encrypted_comment_regex"] != "" || flat["unencrypted_comment_regex"] != "" {
		return rule{}, nil
	}
	if pattern := cmp.Or(flat["encrypted_regex"], flat["unencrypted_regex"]); pattern != "" {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return rule{}, err
		}
		return rule{compiled.MatchString, flat["encrypted_regex"] != ""}, nil
	}
	suffix := cmp.Or(flat["encrypted_suffix"], flat["unencrypted_suffix"], "_unencrypted")
	return rule{func(key string) bool { return strings.HasSuffix(key, suffix) }, flat["encrypted_suffix"] != ""}, nil
}

// wrappedKey matches the name of a data key that is encrypted for one master key, and gives its group and type.
var wrappedKey = regexp.MustCompile(`^(?:key_groups__list_(\d+)__map_)?([a-z]+(?:_[a-z]+)*)__list_\d+__map_enc$`)

func (f *File) readKeys(flat map[string]string) {
	groups, others := map[string]map[string]string{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(flat)) {
		match := wrappedKey.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		group, recipient := match[1], strings.TrimSpace(flat[strings.TrimSuffix(name, "enc")+"recipient"])
		if groups[group] == nil {
			groups[group] = map[string]string{}
		}
		if other := unsupported(match[2], recipient); other != "" {
			others[other] = true
		} else {
			// An INI file may have its line breaks escaped.
			groups[group][recipient] = strings.ReplaceAll(flat[name], `\n`, "\n")
		}
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		f.wrapped, f.Lock.Groups = append(f.wrapped, groups[group]), append(f.Lock.Groups, slices.Sorted(maps.Keys(groups[group])))
	}
	f.Lock.Others = slices.Sorted(maps.Keys(others))
	if len(groups) > 1 {
		threshold, _ := strconv.Atoi(flat["shamir_threshold"])
		f.Lock.Threshold = max(cmp.Or(threshold, len(groups)), 2)
	}
}

// nativeRecipient matches age's own two kinds. A plugin's has another name before the last 1.
var nativeRecipient = regexp.MustCompile(`^age1(?:pq1)?[02-9a-z]+$`)

// unsupported names the type of a master key, unless Hubward has it.
func unsupported(keyType, recipient string) string {
	switch {
	case keyType != "age":
		return keyType
	case strings.HasPrefix(recipient, "ssh-"):
		return "SSH"
	case !nativeRecipient.MatchString(recipient):
		return "age plugin"
	}
	return ""
}
