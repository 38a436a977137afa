package kubefile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"
	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/hubward/hubward/cmd/internal/cli"
)

// mergeKubeconfig adds a kubeconfig's entries to a file, replacing only those that an earlier merge put
// there. It returns the new names of the contexts whose own names were taken.
func mergeKubeconfig(file string, ours *clientcmdv1.Config) (renamed map[string]string, err error) {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	// This is the lock that kubectl takes.
	lock, err := os.OpenFile(file+".lock", os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("locking the kubeconfig, which something else may be writing: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Close(), os.Remove(lock.Name())) }()

	content, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	merged, renamed, err := mergeDocuments(content, ours)
	if err != nil {
		return nil, fmt.Errorf("%s is left as it was: %w", file, err)
	}
	// This keeps the mode of a file that exists, and makes a new one private.
	return renamed, atomic.WriteFile(file, bytes.NewReader(merged))
}

// mergeDocuments edits the YAML tree, where client-go would drop comments and fields that it does not know.
func mergeDocuments(content []byte, ours *clientcmdv1.Config) (merged []byte, renamed map[string]string, err error) {
	existing, err := clientcmd.Load(content)
	if err != nil {
		return nil, nil, err
	}
	ours, renamed = ours.DeepCopy(), map[string]string{}
	var contexts []clientcmdv1.NamedContext
	for _, context := range ours.Contexts {
		if there := existing.Contexts[context.Name]; there != nil && there.Cluster != context.Context.Cluster {
			renamed[context.Name] = context.Context.Cluster
			context.Name = context.Context.Cluster
		}
		// A context from an earlier merge stays, with any namespace that was set on it since.
		if existing.Contexts[context.Name] == nil {
			contexts = append(contexts, context)
		}
	}
	ours.Contexts = contexts

	var printed bytes.Buffer
	if err := cli.YAML.Print(&printed, ours); err != nil {
		return nil, nil, err
	}
	// With CRLF the parser puts a blank line after each comment.
	normalized := bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	var into, from yaml.Node
	if err := errors.Join(yaml.Unmarshal(normalized, &into), yaml.Unmarshal(printed.Bytes(), &from)); err != nil {
		return nil, nil, err
	}
	if len(into.Content) == 0 || into.Content[0].Kind != yaml.MappingNode {
		if len(bytes.TrimSpace(content)) == 0 {
			return printed.Bytes(), renamed, nil
		}
		return slices.Concat(content, []byte("\n"), printed.Bytes()), renamed, nil
	}
	mergeMappings(into.Content[0], from.Content[0])

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := errors.Join(encoder.Encode(&into), encoder.Close()); err != nil {
		return nil, nil, err
	}
	if merged = out.Bytes(); len(normalized) != len(content) {
		merged = bytes.ReplaceAll(merged, []byte("\n"), []byte("\r\n"))
	}
	_, err = clientcmd.Load(merged)
	return merged, renamed, err
}

// mergeMappings joins lists by their entries' names, and sets any other field only if it is blank.
func mergeMappings(into, from *yaml.Node) {
	if into.Style == yaml.FlowStyle {
		// kubectl takes whatever starts with a brace for JSON, which YAML's flow style is not.
		into.Style = 0
	}
	for pair := range slices.Chunk(from.Content, 2) {
		key, ours := pair[0], pair[1]
		switch theirs := field(into, key.Value); {
		case theirs == nil:
			into.Content = append(into.Content, key, ours)
		case len(theirs.Content) == 0 && (theirs.Value == "" || theirs.Tag == "!!null"):
			*theirs = *ours
		case theirs.Kind == yaml.SequenceNode:
			for _, entry := range ours.Content {
				sameName := func(other *yaml.Node) bool {
					name := field(other, "name")
					return name != nil && name.Value == field(entry, "name").Value
				}
				if at := slices.IndexFunc(theirs.Content, sameName); at >= 0 {
					theirs.Content[at] = entry
				} else {
					theirs.Content = append(theirs.Content, entry)
				}
			}
		}
	}
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}
